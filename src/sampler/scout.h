/* Which processes to sample: it finds them, attaches when they become Python, and lets go. */
#pragma once

#include <regex.h>

#include "proc/census.h"
#include "sampler/pace.h"
#include "sampler/sampler.h"

/* A process that is a target, may become one, or may start one. */
struct pp_member {
    pid_t pid;
    int64_t started; /* Tells it from a later process with the same id. 0 until it is read. */
    bool wanted;
    struct pp_target *target;
    struct pp_pace pace;
    struct pp_moment moment; /* Of the current round. */

    int64_t first_seen, attempt_due;
    int64_t cpu_at_attempt; /* While its clock stands, nothing about it can have changed. */
    int64_t cpu_at_start;   /* Negative if it ran before the recording did. */
};

struct pp_scout {
    struct pp_context *context;
    struct pp_sampler_options options;
    regex_t pattern;
    struct pp_census census;
    struct {
        pid_t key;
        struct pp_member *value;
    } * members;
    struct pp_member **attached;
    pid_t *own_line; /* We and our ancestors, whose command lines hold the pattern itself. */
    int64_t census_due, attempts_due;
    bool family_ran;         /* Since the last census. */
    struct pp_error refusal; /* The most telling reason so far why a member is no target. */
};

/* Attaches to what is there. Fails if that is nothing and nothing is to be waited for. */
bool pp_scout_start(struct pp_scout *scout, struct pp_context *context,
                    const struct pp_sampler_options *options, struct pp_error *error);

/* Does whatever is due, and returns when to call it next. */
int64_t pp_scout_work(struct pp_scout *scout, int64_t now);

/* For a member whose program has ended; it may have called exec. */
void pp_scout_detach(struct pp_scout *scout, struct pp_member *member, int64_t time);

/* Gives the sampler fresh tables, with only the samples so far. Every part of a target holds ids of
 * the old ones, so each is closed and opened again, with no gap in its time. */
void pp_scout_renew(struct pp_scout *scout);

bool pp_scout_has_nothing_left(struct pp_scout *scout);

/* Closes every target. */
void pp_scout_finish(struct pp_scout *scout, int64_t time);
