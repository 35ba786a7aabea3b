/* In a server, a dozen threads run between two ticks and go back to sleep. One call fetches the
 * stacks of them all, for two thirds of what a call for each would cost. */
#pragma once

#include "sampler/model.h"

enum { PP_BATCH_THREADS = 32 };

/* Reads the clocks of these threads ahead of their observation, and the plans of those that ran. */
void pp_batch_fetch(struct pp_target *target, struct pp_thread *const *threads, size_t count,
                    int64_t round);

/* Takes the state's snapshot from the batch, with the GIL as its witness, if it is in there. */
bool pp_batch_serve(struct pp_target *target, const struct pp_watched_state *state);

void pp_batch_discard(struct pp_batch *batch);
void pp_batch_free(struct pp_batch *batch);
