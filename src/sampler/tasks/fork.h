/* A multiprocessing worker that a task has forked holds copies of all that loop's tasks. They never
 * run again, since the worker does its work on top of that task's frames and then exits. */
#pragma once

#include "sampler/tasks/model.h"

/* Given the frames of a running task. If they lead into such a worker, takes back the time of all
 * its loop's tasks, which read as done from then on, and returns true. */
bool pp_task_drop_if_forked(struct pp_tasks *tasks, uint64_t task, const struct pp_frame *frames,
                            size_t count);
