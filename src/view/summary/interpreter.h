/* The summary's account of the GIL and of garbage collection. */
#pragma once

#include "profile/profile.h"
#include "view/console.h"

struct pp_gil_use {
    int64_t key; /* A process's id. */
    int64_t held, lifetime;
};

struct pp_interpreter_times {
    struct pp_gil_use busiest;
    bool several_processes;
    int64_t gil_wait;
    int64_t gc_cpu, cpu;
};

/* Of a profile with pyprof's own sample types. */
struct pp_interpreter_times pp_interpreter_times(const struct pp_profile *profile);

void pp_interpreter_summary_print(const struct pp_console *console,
                                  const struct pp_profile *profile);
