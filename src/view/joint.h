/* A view's profile and its base over one set of tables, so that equal frames have equal ids. The
 * tables hold only what the samples use: a name that a filter dropped cannot reach a shared file.
 */
#pragma once

#include "view/view.h"

/* stb_ds arrays, with the profile's `type_count` values for each sample. */
struct pp_joint_samples {
    struct pp_sample *samples;
    int64_t *values;
};

struct pp_joint {
    struct pp_profile *tables;
    struct pp_joint_samples profile, base; /* The base's values are not scaled. */
    /* For each location, what to show. An edit moves the functions below it, so in a comparison
     * those that differ only in their first line are one, and the base's lines move along. */
    struct pp_joint_place {
        pp_id function;
        int32_t line;
    } * places;
};

struct pp_joint pp_joint_of(const struct pp_view *view);

void pp_joint_drop(struct pp_joint *joint); /* For PP_AUTO. */
