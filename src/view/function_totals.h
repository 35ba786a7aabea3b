/* Time by function, found in time and memory linear in the size of the profile's tables. */
#pragma once

#include "profile/profile.h"

struct pp_function_total {
    pp_id function;
    pp_id hottest; /* The location with the most self time; 0 if there is none. */
    int64_t self;  /* As the innermost frame. */
    int64_t total; /* Anywhere in the stack, counted once however deep it recurses. */
};

struct pp_function_totals {
    struct pp_function_total *rows; /* An stb_ds array: most self time first, then most total. */
    int64_t sum;                    /* Of all samples. */
};

/* `type` is a position in the profile's value types. Functions with no time get no row. */
struct pp_function_totals pp_function_totals(const struct pp_profile *profile, size_t type);

/* The same for any grouping of locations: `groups` gives each a number from 1 to below `count`,
 * which stands in a row's `function`. */
struct pp_function_totals pp_group_totals(const struct pp_profile *profile, size_t type,
                                          const pp_id *groups, size_t count);

void pp_function_totals_drop(struct pp_function_totals *totals); /* For PP_AUTO. */
