/* Keeps a launched command away from a terminal that pyprof draws on: it reads nothing from it, and
 * what it prints there waits in a temporary file. */
#pragma once

#include "cmd/options/target.h"
#include "cmd/session.h"

/* As session_begin. `*held` is for held_output_replay, also after a failure. */
int held_output_begin(struct session *session, const struct target_options *target, FILE **held);

/* Prints what has gathered since the last call. NULL is nothing. */
void held_output_replay(FILE *held, off_t *replayed);
