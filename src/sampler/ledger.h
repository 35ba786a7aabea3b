/* Turns sightings into time. Wall time runs from one change of a thread's stack to the next, so an
 * unchanged thread costs nothing. CPU time takes its amount from the kernel and only its place from
 * the sightings in which a thread was on a core. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

enum pp_state {
    PP_STATE_RUNNING,
    PP_STATE_RUNNABLE,
    PP_STATE_GIL,
    PP_STATE_BLOCKED,
    PP_STATE_UNKNOWN,
};

const char *pp_state_name(enum pp_state state);

enum pp_gil_hold { PP_GIL_NOT_HELD, PP_GIL_HELD, PP_GIL_CONTENDED };

/* What all processes share. */
struct pp_ledger {
    struct pp_profile *profile;
    int64_t period;
    bool timeline;
    int64_t window_start;
    int ended_threads, ended_processes, short_lived_functions; /* In this window. */
};

/* Whether so many processes have ended in this window that the next ones lose their label. */
bool pp_ledger_folds_ended_processes(const struct pp_ledger *ledger);

struct pp_process_account {
    pid_t pid;
    int64_t settled_cpu;
    int64_t cpu_before_attach; /* No sighting stands for this. */
    /* Sightings of threads that were seen too seldom to share out their own CPU time. */
    struct {
        struct pp_sample key;
        int64_t value;
    } * pool;
};

struct pp_row_key {
    pp_id stack;
    uint16_t state, gil;
    int64_t start; /* With a timeline, which keeps each run of a stack apart. */
};

struct pp_thread_account {
    struct pp_row {
        struct pp_row_key key;
        int64_t wall, seen_on_core;
    } * rows;
    struct pp_row current; /* Not yet in `rows`. */
    int64_t since;
    int64_t last_sighting; /* In this tick. */
    int64_t cpu, stalled_cpu;
};

/* From `time` on, the thread is at `stack`. */
void pp_account_move(const struct pp_ledger *ledger, struct pp_thread_account *account,
                     int64_t time, pp_id stack, enum pp_state state);

/* A sighting on a core, at the current stack, that stands for `weight` of time. */
static inline void pp_account_sight(struct pp_thread_account *account, int64_t weight)
{
    account->current.seen_on_core += weight;
    account->last_sighting = weight;
}

/* Ends a tick. Whether others wait for the thread is known only once all have been seen. */
void pp_account_hold(const struct pp_ledger *ledger, struct pp_thread_account *account,
                     int64_t time, enum pp_gil_hold gil);

enum pp_settlement { PP_THREAD_LIVES, PP_THREAD_ENDED, PP_PROCESS_ENDED };

/* Enters the thread's time up to `time` into the profile. */
void pp_account_settle_thread(struct pp_ledger *ledger, struct pp_process_account *process,
                              struct pp_thread_account *account, int64_t time, pid_t tid,
                              const char *name, enum pp_settlement settlement);

/* After its threads: enters what is left of the `total_cpu` that the process has used. */
void pp_account_settle_process(struct pp_ledger *ledger, struct pp_process_account *process,
                               int64_t total_cpu, enum pp_settlement settlement);
