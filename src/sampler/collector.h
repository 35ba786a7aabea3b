/* Which thread is collecting garbage, and from which frame. Before 3.15 the interpreter tells only
 * that a collection is under way, and it stays so while finalizers let other threads run. */
#pragma once

#include "sampler/model.h"

enum { PP_NOT_IN_COLLECTION = -1 };

/* Of a state that was just read: how many root frames lie below the collection, if the frames above
 * them are a finalizer or a callback that it has called. */
ptrdiff_t pp_collector_boundary(const struct pp_target *target,
                                const struct pp_watched_state *state,
                                const struct pp_collection *collection);

/* The collector's state is read only along with a thread that runs Python. For one that has stopped
 * since, this returns the boundary last known, while it is still in the same call. */
ptrdiff_t pp_collector_remember(struct pp_watched_state *state, ptrdiff_t boundary, bool known);

/* Of a thread that runs Python during a collection, in no finalizer. The other hot threads must
 * have been read since they last ran. */
bool pp_collector_is(struct pp_target *target, const struct pp_thread *thread,
                     const struct pp_watched_state *state, const struct pp_collection *collection);

/* Such a thread must stay hot, or those that run meanwhile would be taken for the collector. */
bool pp_collector_sleeps_in_finalizer(struct pp_target *target, const struct pp_thread *thread);

const char *pp_collection_marker(const struct pp_collection *collection);
