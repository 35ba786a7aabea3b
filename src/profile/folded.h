/* Folded stacks: a line `root;child;leaf COUNT` for each stack. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* The profile's one value type is samples/count. A frame `name (file:line)` is taken apart.
 * NULL on failure. */
struct pp_profile *pp_folded_read(const char *text, size_t size, struct pp_error *error);
