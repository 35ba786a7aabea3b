/* Profiles kept apart by container. A set of them is an array of containers.h. */
#pragma once

#include "proc/containers/cgroups.h"
#include "profile/profile.h"

struct pp_portion {
    struct pp_container container;
    struct pp_profile *profile; /* In a container, its samples have that label. */
};

/* Shares out a profile's samples by their `pid` label. The profile is left in no useful state. */
struct pp_portion *pp_portions_split(struct pp_profile *profile, struct pp_cgroups *cgroups);

/* Adds the samples of each of `from` to the same container's. */
void pp_portions_merge(struct pp_portion **into, const struct pp_portion *from);

/* Adds one container's samples, or with NULL everyone's. Where that makes several containers, each
 * stack gets the root frame "[container NAME]", since most viewers add up across labels. */
void pp_portions_join(struct pp_profile *into, const struct pp_portion *set, const char *container);

void pp_portions_drop(struct pp_portion **set); /* For PP_AUTO. */
