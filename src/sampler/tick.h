/* Which of a target's threads to look at in a tick: those that can have changed, and no others. */
#pragma once

#include "sampler/model.h"

/* Reads every thread of a new target. `cpu_at_start` is as for pp_target_open. */
void pp_tick_first(struct pp_target *target, int64_t cpu_at_start);

/* Adds to `cores` each core on which the target wants a look in every round. */
void pp_tick_list_cores(const struct pp_target *target, int **cores);

/* `core` is the one for which this tick is meant. Sets `gone` if the program has ended. */
void pp_tick(struct pp_target *target, int core, struct pp_moment moment);

/* Reads the threads' clocks alone, until they explain `process_cpu`. */
void pp_tick_last(struct pp_target *target, int64_t process_cpu, int64_t time);
