/* When a running thread may be stopped, and its stacks from within that stop. */
#pragma once

#include "native/machine.h"
#include "sampler/model.h"

/* Reads its Python stack again, and for native frames its registers and the context's copy of its
 * stack. Returns false, with the thread as it was, if a stop is unsafe or has failed. */
bool pp_pause_and_read(struct pp_target *target, struct pp_thread *thread,
                       const struct pp_moment *moment, struct pp_registers *registers);

/* The same for a thread that sleeps in `call`, which needs no stop. */
bool pp_pause_read_sleeper(struct pp_target *target, struct pp_thread *thread, int64_t now,
                           struct pp_os_thread_call *call);

/* Notes what a thread is seen to sleep in. */
void pp_pause_learn(struct pp_thread *thread, const struct pp_os_thread_call *call);

/* Whether the Python stack just captured is from a core that we cannot take. */
bool pp_pause_is_needed(struct pp_target *target, const struct pp_thread *thread);
