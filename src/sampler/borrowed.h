/* Up to 3.12, whichever thread runs code in a subinterpreter borrows that interpreter's first
 * thread state, which goes on naming the thread that created it. */
#pragma once

#include "sampler/model.h"

bool pp_state_may_be_borrowed(const struct pp_target *target, const struct pp_watched_state *state);

/* The thread on whose C stack the state's frames run, or NULL for the main thread. Adds what the
 * search cost, in small reads, to `effort`. */
struct pp_thread *pp_find_borrower(struct pp_target *target, const struct pp_thread_state *state,
                                   int *effort);
