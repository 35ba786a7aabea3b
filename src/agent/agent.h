/* Continuous profiling: the loop that records windows and hands them to their destinations. */
#pragma once

#include "sampler/sampler.h"

struct pp_agent_options {
    /* With `launched`, we are the sampling side of parent.h, and only the command's end is ours. */
    struct pp_sampler_options sampling;
    int64_t window;
    int64_t every; /* If not 0, one window at a random point of each such stretch. */

    const char *output_dir; /* Or NULL. */
    int64_t output_size;

    int signals; /* A signalfd. Any but SIGCHLD asks for what has been recorded, and for the end. */
    void (*log)(const char *text);
};

/* Runs until a signal comes or the process given by its id ends. Fails if it cannot start, or if it
 * cannot write its last profile. */
bool pp_agent_run(const struct pp_agent_options *options, struct pp_error *error);
