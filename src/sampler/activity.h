/* Whether a thread has run, and what it is doing now, by the cheapest evidence that settles it. */
#pragma once

#include "sampler/model.h"

/* Reads the thread's clock, and updates `ran` and `ended`. Returns the CPU time since last time. */
int64_t pp_activity_poll(struct pp_target *target, struct pp_thread *thread, int64_t now);

/* Reads the clock for the poll that is about to come. Returns whether the thread has run. */
bool pp_activity_peek(struct pp_target *target, struct pp_thread *thread);

/* Whether it can have woken, with no trace in its clock, and be queueing for a core. */
bool pp_activity_may_be_queueing(const struct pp_thread *thread);

enum pp_state pp_activity_state(struct pp_target *target, struct pp_thread *thread, bool holds_gil);
