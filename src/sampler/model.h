/* What the sampler knows about a process and its threads. Private to this folder. */
#pragma once

#include "base/containers.h"
#include "native/interleave.h"
#include "proc/os_thread.h"
#include "proc/stop.h"
#include "profile/quality.h"
#include "python/frames.h"
#include "python/interpreter.h"
#include "python/thread_names.h"
#include "sampler/guest.h"
#include "sampler/ledger.h"
#include "sampler/tasks/ledger.h"

/* Several threads' plans, fetched in one call. */
struct pp_batch {
    struct pp_batch_part {
        const struct pp_watched_state *state;
        size_t position, size; /* In `bytes`. */
    } * parts;
    size_t next; /* Parts are served in order, and once. */
    struct pp_range *ranges;
    uint8_t *bytes;
    size_t witness_position;
};

struct pp_target;
struct pp_thread;

/* The libraries that targets have in use, and room for the native stack at hand. */
struct pp_native {
    bool wanted;
    struct pp_library **libraries;
    struct pp_stack_copy copy;
    struct pp_native_stack stack;
    struct pp_piece *pieces;
    struct pp_strand *strands;
    pp_id *python; /* The Python stack and each stack of its callers, innermost first. */
};

/* What all targets share. */
struct pp_context {
    struct pp_ledger ledger;
    struct pp_quality quality;
    struct pp_guest guest;
    struct pp_walker walker;
    struct pp_sources *sources; /* NULL unless source text is wanted. */
    struct pp_batch batch;
    int64_t readings_hold_from; /* If not 0: when the time of targets that open now began. */
    bool woke_late_elsewhere; /* In this tick, on what was to be another core than the target's. */
    bool came_late;           /* In this tick, to a target's core. */
    bool may_stop;
    struct pp_stopper stopper;
    struct pp_native native;

    bool with_tasks;
    struct pp_task_ledger task_ledger;
    int64_t task_cpu; /* Ours, on tasks, since costs were last reviewed. */

    /* The sampler's own thread, and when it last ran by its core's clock. */
    struct pp_os_thread self;
    int64_t self_ran, self_ran_read_at;
    int64_t core_clock_lags[16];    /* Behind our own clock, as last seen. Cores share these. */
    int64_t displacement_found_for; /* The arrival for which we know whom we displaced. */

    /* If set, gets each thread of a new target just after it was read, with its frames at hand. */
    void (*on_first_reading)(void *listener, struct pp_target *target, struct pp_thread *thread);
    void *listener;
    bool timeless; /* Nobody asks for CPU time, so no thread's clock is polled. */
};

struct pp_watched_interpreter {
    struct pp_interpreter python;
    struct pp_thread_names *names;
    bool listed;               /* A walk of its thread states has reached the end. */
    int64_t not_collecting_in; /* A round. */
};

/* A thread has one of these in each interpreter that it has entered. */
struct pp_watched_state {
    uint64_t address, id;
    struct pp_watched_interpreter *interpreter;
    struct pp_thread *thread; /* NULL until we know which. */
    int binding_attempts;

    struct pp_range *plan;
    struct pp_frames frames;
    struct {
        ptrdiff_t boundary; /* 0 if there is none. */
        struct pp_raw_frame caller, callee;
    } finalizer;      /* The call from a collection in which it was last seen at work. */
    pp_id noted_base; /* The stack on which the frames' notes build. */
};

struct pp_thread {
    struct pp_os_thread os;
    pid_t inner_id; /* In the target's PID namespace. */
    uint64_t pthread;
    struct pp_watched_state **states; /* Outermost first. */
    struct pp_thread_account account;

    char *name;
    int64_t name_due, name_interval;
    int64_t cpu_at_naming; /* On its clock, when the name was last looked up. */
    int64_t named_since;   /* When `threading` first gave this name, or 0. */
    bool name_has_lasted;

    struct pp_os_thread_clock clock;
    int64_t clock_time;
    struct pp_os_thread_clock peeked_clock;
    bool peeked;
    int64_t arrived_at; /* When we last saw that it had come to a core. */
    bool sleeps_long;   /* Polling it for its next run would be in vain. */
    struct {
        int64_t wall, cpu, queued;
    } recent; /* Fading sums. */
    bool ran; /* Since it was last observed. */
    bool ran_throughout;
    bool newborn; /* Not yet polled. */
    bool ended;

    bool hot; /* Polled at every tick. */
    int quiet_ticks;
    pp_id sleeps_at;
    int times_asleep_here; /* In a row, although it ran in between. */
    unsigned checks_left_out;
    int64_t observed_round;

    pp_id stack;               /* Its Python frames, or 0 if they are to be read again. */
    uint64_t switches_at_read; /* Of the GIL, or PP_FRAMES_LOST. */
    bool runs_python;          /* As of that read, as are the next two. */
    int core;
    struct pp_collection collection; /* Running only if its innermost frame is in it. */
    bool was_collecting;
    int home; /* The core on which to look at it, where threads run Python side by side. */

    bool stands_still; /* For certain, during this capture. */
    struct {
        bool fragile; /* It makes system calls that a stop can make fail. */
        int64_t sleeps, cpu_at_waking, retry_at;
        struct {
            pp_id key;
            int value;
        } * sightings; /* At work without the GIL, by location. */
    } pause;
    struct {
        uint64_t stack_end;
        struct pp_sleeping_place {
            pp_id python, whole;
            enum pp_state state;
            uint64_t fingerprint; /* Of its native frames. */
        } asleep;
    } native;
};

/* They moved while they were read. No GIL gets to this count, so they are read again. */
#define PP_FRAMES_LOST UINT64_MAX

static inline bool pp_has_lost_frames(const struct pp_thread *thread)
{
    return thread->switches_at_read == PP_FRAMES_LOST;
}

struct pp_target {
    struct pp_context *context;
    struct pp_process *process;
    struct pp_runtime runtime;
    struct pp_memory polite_heap; /* The process's, minding how long we have had the core. */
    struct pp_code_cache codes;
    struct pp_unwinder unwinder;
    struct pp_process_account account;
    struct pp_tasks *tasks; /* NULL unless asyncio tasks are sampled. */
    bool nested;            /* It is in another PID namespace. */
    bool coarse_clock;      /* No schedstat. */
    bool calls_withheld;
    bool sees_births; /* A thread that we find now is new. */
    bool gone;

    struct pp_watched_interpreter **interpreters; /* Oldest first. */
    struct {
        uint64_t key;
        struct pp_watched_state *value;
    } * states;
    struct pp_state_key {
        uint64_t key, id; /* By address, so that one which is made anew there is listed once. */
    } * unbound_states;
    struct {
        pid_t key;
        struct pp_thread *value;
    } * threads, *threads_by_inner_id;
    struct pp_thread **hot;
    int64_t discovery_due, listing_due, check_due, crowds_due;

    /* Several threads can run Python at once, so that no one GIL tells whose stack moves. */
    bool parallel;
    struct pp_gil gil;
    bool holder_is_steady;
    const struct pp_watched_state *prefetched; /* Whose plan the walker's snapshot holds, */
    int64_t prefetched_at;                     /* when that was taken, */
    int prefetched_on;                         /* and on which core. */

    int home;      /* The core on which its Python code last ran. */
    double moving; /* The share of recent reads from another core that saw frames move. */
    int reads_from_afar;
    int ticks_away_from_home;
    int hops_left;

    clockid_t cpu_clock;
    int64_t cpu_at_start;
    int64_t known_cpu;     /* Its threads' clocks as last read, ended ones too, and the next. */
    int64_t ownerless_cpu; /* What audits found beyond those: threads that we never polled. */
    int ticks_since_audit;
    int64_t audited_until;
    bool switched_since_audit;
    int64_t looked_round, previous_round;
};

static inline bool pp_target_is_idle(const struct pp_target *target)
{
    return !arrlen(target->hot);
}

/* A late tick lands where the target next enters the scheduler, so its sighting counts for less. */
enum { PP_DOUBTFUL_WEIGHT_DIVISOR = 8 };

/* The stretch of time for which one look stands. */
struct pp_moment {
    int64_t round;
    int64_t now;
    int64_t from, until;
    int64_t weight;        /* Of a sighting on a core. */
    int64_t stalled_since; /* If not 0, nobody looked from then until `from`. */
};

/* When a thread or process that this look finds gone is taken to have ended. */
static inline int64_t pp_moment_last_known(const struct pp_moment *moment)
{
    return moment->stalled_since ? moment->stalled_since : moment->from;
}
