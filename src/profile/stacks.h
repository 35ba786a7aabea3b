/* A profile's stacks, seen as the tree of calls that they form. */
#pragma once

#include "profile/profile.h"

size_t pp_stack_depth(const struct pp_profile *profile, pp_id stack);
/* Fills an stb_ds array with the stacks from the root down to `stack`. */
void pp_stack_path(const struct pp_profile *profile, pp_id stack, pp_id **path);
/* For each stack, its place in a depth-first walk. The caller frees it. */
pp_id *pp_stacks_depth_first(const struct pp_profile *profile);
