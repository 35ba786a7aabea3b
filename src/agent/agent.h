/* Continuous profiling: the loop that records windows and hands them to their destinations. */
#pragma once

#include "agent/server/listener.h"
#include "base/log.h"
#include "sampler/sampler.h"
#include "upload/uploader.h"

struct pp_agent_options {
    /* With `launched`, we are the sampling side of parent.h, and only the command's end is ours. */
    struct pp_sampler_options sampling;
    int64_t window;
    int64_t every; /* If not 0, one window at a random point of each such stretch. */

    const char *output_dir; /* Each destination may be NULL. */
    int64_t output_size;
    const struct pp_address *listen;
    const char *token; /* That the server demands, or NULL. */
    struct pp_uploader *uploader;
    struct pp_series series;
    const char *program; /* The service, where neither `series` nor a container names one. */

    int signals; /* A signalfd. Any but SIGCHLD asks for what has been recorded, and for the end. */
    pp_logger *log;
};

/* Runs until a signal comes or the process given by its id ends. Fails if it cannot start, or if it
 * cannot write its last profile. It stops the uploader. */
bool pp_agent_run(const struct pp_agent_options *options, struct pp_error *error);
