/* Samples Python processes from threads of its own. `record`, `top` and `agent` share it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "profile/profile.h"
#include "profile/quality.h"

struct pp_cgroups;
struct pp_sources;

/* Either lets the sampler stop a running thread for the length of a copy. */
struct pp_stop_options {
    bool native; /* Add native frames. */
    bool pause;  /* Stop a thread whose core is out of reach, for its Python stack. */
};

struct pp_sampler_options {
    pid_t pid;         /* Or 0 for every Python process in reach, */
    const char *match; /* narrowed, if this is not NULL, to the command lines that it matches. */
    bool subprocesses; /* Their descendants too. */
    bool waits;        /* Having no target yet is no error, nor without a PID the end. */
    /* We started the process, which may not have become Python yet: wait for that, and count its
     * CPU time from its start. */
    bool launched;
    bool timeline; /* Keep each run of a stack apart, with its `start_ns`. */
    bool tasks;    /* Sample asyncio tasks too, as the value type `task`. */
    struct pp_stop_options stops;
    int rate;         /* Samples a second. */
    int64_t duration; /* 0 for no limit. */
    /* If set, gets the file of each function. It is the sampler's until pp_sampler_stop. */
    struct pp_sources *sources;
    struct pp_cgroups *cgroups; /* If set, is told of each attach and detach. */
};

struct pp_sampler;

/* Attaches and starts. The new threads inherit the caller's signal mask. Only they change their
 * own scheduling, so the caller may still start processes. With stops, only the sampler's thread
 * may take SIGTSTP: the caller has it blocked until pp_sampler_stop, and so should older threads.
 */
struct pp_sampler *pp_sampler_start(const struct pp_sampler_options *options,
                                    struct pp_error *error);

/* A descriptor that turns readable when the duration is over or no target is left. */
int pp_sampler_finished_fd(const struct pp_sampler *sampler);

/* The totals so far. Cheap enough for a progress line. */
struct pp_quality pp_sampler_quality(struct pp_sampler *sampler);

/* How many processes are attached now, and the most telling reason so far why one could not be. */
int pp_sampler_targets(struct pp_sampler *sampler, struct pp_error *refusal);

/* Stops sampling. Fails, with the reason, if no interpreter was ever found. */
bool pp_sampler_stop(struct pp_sampler *sampler, struct pp_error *error);

/* A new profile of all the time since the last call, or since the start; the caller frees it.
 * Works while sampling goes on, with no gap between one profile and the next, and after a stop. */
struct pp_profile *pp_sampler_take(struct pp_sampler *sampler);

void pp_sampler_free(struct pp_sampler *sampler);
