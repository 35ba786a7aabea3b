/* Which task waits for another. Every way of waiting leaves a callback on the task waited for,
 * which leads, perhaps through other futures, to the wake-up call of the task that waits. */
#pragma once

#include "python/tasks/async_objects.h"

/* The first such task, or 0. `helpers` is the dict of the module asyncio.tasks: closures from
 * anywhere else are not taken for ways of waiting. */
uint64_t pp_task_waiter(struct pp_async_reader *reader, uint64_t helpers, uint64_t task);
