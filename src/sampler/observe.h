/* One look at one thread: its stack and state go into its account. */
#pragma once

#include "sampler/model.h"

/* Reads the thread's clock and charges it the CPU time that it has used. */
void pp_observe_clock(struct pp_target *target, struct pp_thread *thread,
                      const struct pp_moment *moment);

/* Reads no more than can have changed. A `suspect` may be running Python now, on any core. */
void pp_observe(struct pp_target *target, struct pp_thread *thread, bool suspect,
                const struct pp_moment *moment);
