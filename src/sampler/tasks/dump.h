/* One look at each of a target's asyncio tasks. */
#pragma once

#include "profile/dump.h"
#include "sampler/model.h"

/* An array, in the order of their names. */
struct pp_dump_task *pp_task_dump(struct pp_target *target);
