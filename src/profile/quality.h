/* How a recording went: what a reader needs to know in order to trust its profile. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pp_quality {
    int processes, threads; /* Seen so far, ended ones included. */
    char python[24];        /* The first target's version. */
    int64_t rounds;         /* The rate reached is this over the duration. */
    int64_t own_cpu;        /* The sampler's CPU time. */

    int64_t busy_ticks; /* Ticks that found a thread running, */
    int64_t late_ticks; /* those that waited for a core, so that they are biased, */
    int64_t
        unreachable_ticks; /* and those that lost frames, with the thread's core out of reach. */

    int64_t stops;        /* Of a running thread, for --native or --pause, */
    int64_t failed_calls; /* and those that made a system call fail with EINTR. */
    bool stops_met_tracer, stops_denied;

    char left_out[768]; /* Why a process that may be Python is not sampled, if there is one. */

    bool real_time;          /* The sampler has that priority. */
    bool rate_lowered;       /* To keep within the cost limit. The weights are still right. */
    bool cores_out_of_reach; /* The target may run on a core that pyprof may not. */
    bool coarse_cpu_clock;   /* The kernel has no schedstat, so CPU time comes in 10 ms steps. */
    bool too_many_tasks;     /* A process had more than can be followed, so some are missing. */
    bool states_withheld;    /* The `syscall` files do not open, so some states are `unknown`. */
};

/* Why running threads could not be stopped, as a sentence and a remedy; or NULL. */
static inline const char *pp_quality_stop_refusal(const struct pp_quality *quality)
{
    if (quality->stops_met_tracer)
        return "A debugger or another tracer has the target, so running threads could not be "
               "stopped and show Python frames only. Detach it; TracerPid in /proc/PID/status "
               "names it.";
    return quality->stops_denied
               ? "The kernel refuses ptrace, so running threads could not be stopped and show "
                 "Python frames only. Give pyprof CAP_SYS_PTRACE, and allow ptrace in its seccomp "
                 "profile."
               : NULL;
}
