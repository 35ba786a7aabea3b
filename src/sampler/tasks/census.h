/* Finds a target's new tasks, and queues them in the hot lane. */
#pragma once

#include "sampler/tasks/model.h"

void pp_task_census(struct pp_tasks *tasks, int64_t now);

/* A list is followed only as far as it has changed. What that misses, because a link changed while
 * it was read or an address was reused, is found from the task next to it. */
void pp_task_census_from(struct pp_tasks *tasks, uint64_t task, uint64_t helpers);
