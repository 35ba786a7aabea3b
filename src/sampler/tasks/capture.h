/* A task's chain of awaits as it really was, from a target that is never stopped. */
#pragma once

#include "sampler/tasks/model.h"

struct pp_task_sighting {
    struct pp_task_place place;   /* No stack if the task is done. */
    uint64_t digest;              /* 0 if it is to be read again in any case. */
    char name[PP_TASK_NAME_SIZE]; /* Empty if unreadable. */
    uint64_t waiter;              /* The task that waits for it, or 0, */
    pp_id waiter_stack;           /* and where. */
    pid_t tid;                    /* Of the thread that is running it, or 0. */
};

/* With `joined`, the stack goes on through the tasks that wait for this one. */
struct pp_task_sighting pp_task_capture(struct pp_tasks *tasks, const struct pp_watched_task *task,
                                        bool joined, int64_t now);
