/* One asyncio task: its own chain of awaits, and those of the tasks that wait for it. */
#pragma once

#include "python/tasks/coroutine.h"

enum { PP_TASK_NAME_SIZE = 128, PP_MAX_WAITING_TASKS = 256 };

enum pp_task_status {
    PP_TASK_RUNNING,
    PP_TASK_READY,   /* It waits only for its turn in the event loop. */
    PP_TASK_WAITING, /* For a future. */
    PP_TASK_DONE,    /* Or no task is at that address. */
    PP_TASK_TORN,
};

/* Nothing in it can be believed until the reader's evidence is found to hold. */
struct pp_task_reading {
    enum pp_task_status status;
    uint64_t name, coroutine;
    /* The task itself, then the one that waits for it, and so on. */
    struct pp_task_part {
        uint64_t task;
        size_t first_frame, end_frame; /* None for a coroutine in compiled code. */
    } * parts;
    struct pp_raw_frame *frames; /* Outermost first within each part. */
    bool truncated;              /* Yet more tasks wait. */
};

/* Starts the reader's evidence afresh. See pp_task_waiter for `helpers`. */
void pp_read_task(struct pp_async_reader *reader, uint64_t helpers, uint64_t task,
                  struct pp_task_reading *reading);

/* What get_name() returns, given a reading's `name`. */
bool pp_read_task_name(const struct pp_runtime *runtime, uint64_t name,
                       char text[PP_TASK_NAME_SIZE]);

void pp_task_reading_free(struct pp_task_reading *reading);
