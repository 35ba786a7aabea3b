/* Profiles added up. The sum has every value type that any of them has. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct pp_pile {
    /* If set, a profile that it refuses is left out, and does not count. */
    bool (*wants)(const void *context, const struct pp_profile *profile);
    const void *context;
    const char *output; /* If set, a file that is about to be replaced, and so may be no input. */

    struct pp_profile *sum;
    size_t count;
    char *first_path; /* Of those that count. */

    /* For each value type, the profiles that have it. */
    struct pp_coverage {
        size_t count;
        int64_t duration; /* 0 if any of them states none. */
    } coverage[PP_MAX_VALUES];
};

/* Adds a file, or the files in a folder. Several timelines have no common start, so the sum of
 * more than one profile has no `start_ns`. */
bool pp_pile_load(struct pp_pile *pile, const char *path, struct pp_error *error);

/* Whether the two may be added or compared. */
bool pp_profiles_can_meet(const struct pp_profile *a, const struct pp_profile *b,
                          struct pp_error *error);

/* The position of the value type called `name`, or of the default for NULL; -1 on failure. The
 * sum takes on the duration that goes with that type. */
int pp_pile_choose_type(struct pp_pile *pile, const char *name, struct pp_error *error);

/* Turns the sum into the mean of its profiles. Rounding keeps each type's total. */
void pp_pile_average(struct pp_pile *pile, size_t chosen_type);

void pp_pile_drop(struct pp_pile *pile); /* For PP_AUTO. */
