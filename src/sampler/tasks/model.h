/* What the sampler knows about one target's asyncio tasks. Private to this folder. */
#pragma once

#include "proc/page_cache.h"
#include "python/tasks/registry.h"
#include "python/tasks/tasks.h"
#include "sampler/model.h"

enum { PP_MAX_TASKS = 500000 };

/* An address at which there is a task. When that ends, the next often takes its place unnoticed. */
struct pp_watched_task {
    uint64_t key;
    uint64_t helpers; /* Of its interpreter. */
    uint64_t newer;   /* What came after it in its list. */
    int listings;     /* In sets. */
    bool hot, vanished;

    uint64_t digest; /* Of the evidence for its place, or 0. */
    int64_t changed_at;
    struct pp_task_account account;
};

/* Tasks are looked at in laps, each of which may take many ticks. */
struct pp_task_lane {
    int64_t laps;        /* Begun so far. */
    uint64_t *queue;     /* What is left of this lap, taken from the end. */
    int64_t credit;      /* CPU time that it may spend. */
    int64_t target_cpu;  /* The target's clock when this lap began. */
    int64_t still_until; /* Nothing ran between the tasks' last looks and then. */
};

struct pp_tasks {
    struct pp_target *target;
    struct pp_watched_task *watched;
    struct pp_task_source {
        uint64_t interpreter, id;
        int64_t locate_due;
        struct pp_task_registry registry;
    } * sources;
    struct pp_task_changes changes;

    /* Hot tasks are new or have changed lately. However many others sleep, they get their turn. */
    struct pp_task_lane hot, cold;
    uint64_t *next_hot;
    int64_t lap_start, previous_lap_start; /* Of the hot lane. */
    int64_t round, credited_until;
    int64_t reserve; /* CPU time for either lane, when a great many tasks are new. */
    bool found_a_crowd;

    struct pp_page_cache *pages;
    struct pp_async_reader reader;
    int64_t kinds_expire;
    struct pp_task_reading reading;
    struct pp_frames running;      /* The stack of a thread that runs a task, */
    struct pp_range *running_plan; /* and how to read it. */
};
