/* Narrows a profile to some of its samples. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Each is an stb_ds array. A sample must meet one entry of each that is not empty. */
struct pp_filter {
    /* Extended regular expressions, or markers such as "[gc]", for any frame of the stack. */
    const char **functions;
    const char **excluded; /* The same, but the sample must meet none. */
    const char **threads;  /* Ids, or expressions for names. */
    const char **labels;   /* KEY=VALUE; one entry for each key must be met. */
};

/* Whether the expressions and labels are well formed. */
bool pp_filter_check(const struct pp_filter *filter, struct pp_error *error);

/* For the first label that no sample has, what the profile has instead; or NULL. The caller frees
 * it. */
char *pp_filter_missing_label(const struct pp_filter *filter, const struct pp_profile *profile);

/* Drops the other samples, given a filter that passed the check. */
void pp_filter_apply(const struct pp_filter *filter, struct pp_profile *profile);

void pp_filter_drop(struct pp_filter *filter); /* For PP_AUTO. */
