/* A profile's samples as a lane for each thread or task, with stacks of functions, not lines. */
#pragma once

#include "profile/profile.h"

struct pp_run {
    pp_id stack;   /* In the lanes' `calls`. */
    uint32_t rank; /* Its place in a walk of the call tree. */
    int64_t start; /* From `start_ns`; INT64_MAX without one. */
    int64_t value; /* Above 0. */
};

struct pp_lane {
    int64_t pid, tid; /* 0 if unknown. */
    const char *name; /* May be empty. */
    bool is_task;
    int64_t total;
    struct pp_run *runs; /* By start, then by rank. */
};

struct pp_lanes {
    struct pp_profile *calls; /* Each of its stacks has a function's id where a location's is. */
    struct pp_lane *lanes;    /* The largest total first. */
};

/* The profile must outlive them. */
struct pp_lanes pp_lanes(const struct pp_profile *profile, size_t type);
void pp_lanes_drop(struct pp_lanes *lanes); /* For PP_AUTO. */
