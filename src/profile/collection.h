/* Profiles added up. The sum has every value type that any of them has. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct pp_collection {
    /* If set, a profile that it refuses is left out, and does not count. */
    bool (*wants)(const void *context, const struct pp_profile *profile);
    const void *context;

    struct pp_profile *sum;
    size_t count;
    /* For each value type, the profiles that have it. */
    struct pp_coverage {
        size_t count;
        int64_t duration; /* 0 if any of them states none. */
    } coverage[PP_MAX_VALUES];
};

/* Adds a file, or the files in a folder. Several timelines have no common start, so the sum of
 * more than one profile has no `start_ns`. */
bool pp_collection_load(struct pp_collection *collection, const char *path, struct pp_error *error);

/* The position of the value type called `name`, or of the default for NULL; -1 on failure. The
 * sum takes on the duration that goes with that type. */
int pp_collection_choose_type(struct pp_collection *collection, const char *name,
                              struct pp_error *error);

/* Turns the sum into the mean of its profiles. Rounding keeps each type's total. */
void pp_collection_average(struct pp_collection *collection, size_t chosen_type);

void pp_collection_drop(struct pp_collection *collection); /* For PP_AUTO. */
