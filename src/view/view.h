/* A profile, and how to show it: what every format's writer is given. */
#pragma once

#include "profile/profile.h"

/* A line of a source file that a profile names, which the caller frees; or NULL. */
typedef char *pp_source_reader(void *context, const char *file, int64_t line);

struct pp_view {
    const struct pp_profile *profile;
    /* What to compare with, or NULL. It has the value types of `profile`, in the same order, but
     * ids of its own. */
    const struct pp_profile *base;
    double base_scale; /* The factor that stretches the base's values to the profile's duration. */
    size_t type;       /* The position of the value type to show, or to show first. */
    const char *title; /* Never NULL; raw text, like any name from a target. */
    pp_source_reader *read_source; /* NULL unless the user asked for source text. */
    void *source_context;
};
