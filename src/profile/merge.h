/* From one profile into another, whose ids are its own. */
#pragma once

#include "profile/profile.h"

/* Adds the samples of `from`, and only what they refer to. Value types are matched by name. */
void pp_profile_merge(struct pp_profile *into, const struct pp_profile *from);
/* The same without the labels that have these keys; NULL ends the list. */
void pp_profile_merge_without(struct pp_profile *into, const struct pp_profile *from,
                              const char *const *keys);

/* For single entries. Each array maps an id in `from`, which must not grow meanwhile, to its id in
 * `into`, or to 0 until that is needed. */
struct pp_copier {
    struct pp_profile *into;
    const struct pp_profile *from;
    pp_id *strings, *functions, *mappings, *locations, *stacks, *labels;
    pp_id *pending; /* The part of a chain that is still to be copied, its far end last. */
};

struct pp_copier pp_copier_of(struct pp_profile *into, const struct pp_profile *from);
void pp_copier_drop(struct pp_copier *copier); /* For PP_AUTO. */
pp_id pp_copy_string(struct pp_copier *copier, pp_id id);
pp_id pp_copy_stack(struct pp_copier *copier, pp_id id);
