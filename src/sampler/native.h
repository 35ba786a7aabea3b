/* A thread's stack with its native frames, for --native, and from a stop, for --pause. */
#pragma once

#include "sampler/model.h"

/* Call after the thread's Python stack and state are known; it may read the former again. Returns
 * the whole stack, or the Python stack alone if there is no other from the same instant. With
 * `as_before`, the thread is taken to sleep where it last did. */
pp_id pp_native_stack(struct pp_target *target, struct pp_thread *thread, enum pp_state state,
                      bool as_before, const struct pp_moment *moment);

void pp_native_close_target(struct pp_target *target);
void pp_native_free(struct pp_native *native);
