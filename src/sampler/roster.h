/* Which threads a target has, and which thread states they run. */
#pragma once

#include "sampler/model.h"

/* Picks up new interpreters and thread states, at a cost that follows how many are new. Their
 * threads become hot. Returns false if the process has no interpreter. */
bool pp_roster_discover_states(struct pp_target *target);
/* Picks up the threads that the kernel lists, with or without a thread state. */
void pp_roster_discover_threads(struct pp_target *target);

void pp_roster_drop_state(struct pp_target *target, struct pp_watched_state *state);
/* Settles its account, and frees it. */
void pp_roster_drop_thread(struct pp_target *target, struct pp_thread *thread, int64_t time,
                           enum pp_settlement settlement);

void pp_roster_heat(struct pp_target *target, struct pp_thread *thread);
/* Releases what only a hot thread needs. The caller takes it off the hot list. */
void pp_roster_cool(struct pp_thread *thread);

/* Looks the name up if that is due, which is ever less often unless the thread is at work. It must
 * be alive. */
void pp_roster_update_name(struct pp_target *target, struct pp_thread *thread, int64_t now);

void pp_roster_free(struct pp_target *target);
