/* Samples one target's asyncio tasks, on a budget of CPU time that is apart from its threads'.
 *
 * A look stands for the time since the task's last look. That time was chosen before anything was
 * seen, so the weights are right however seldom, and however unevenly, tasks are looked at. */
#pragma once

#include "sampler/model.h"

struct pp_tasks *pp_tasks_open(struct pp_target *target);

/* One slice of work, just after a look at the target's threads. */
void pp_tasks_work(struct pp_tasks *tasks, const struct pp_moment *moment);

/* Enters the tasks' time up to `time` into the ledger. Reads nothing. */
void pp_tasks_settle(struct pp_tasks *tasks, int64_t time);

/* Settles for the last time, and frees. With a `time` of 0 it only frees. */
void pp_tasks_close(struct pp_tasks *tasks, int64_t time);

/* For a reading of all tasks at once, which a target must not be able to draw out for hours. */
bool pp_tasks_may_go_on(struct pp_tasks *tasks, int64_t start);
