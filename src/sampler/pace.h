/* How often one target is looked at: less often while it is idle, or while it is dear. */
#pragma once

#include "sampler/model.h"

struct pp_pace {
    int64_t due;
    int64_t covered_until; /* By the last look. */
    int64_t idle_since;    /* 0 while it is active. */
    int stride;            /* Periods between looks while it is active. */

    int64_t spent; /* On its looks since the last review, by the wall clock. */
    int looks;
    int64_t credit;
};

struct pp_pace pp_pace_start(int64_t now);

/* What a look in the round from `start` stands for. */
struct pp_moment pp_pace_moment(const struct pp_pace *pace, int64_t start, int64_t period);

/* `idle_load` is the cost of polling all idle targets once, in polls of a small process. */
void pp_pace_looked(struct pp_pace *pace, const struct pp_moment *moment, int64_t period, bool idle,
                    int idle_load);

/* Sets the stride so that looks take at most 2% of a core at the default rate. `cpu` is what
 * those since the last review cost. */
void pp_pace_review(struct pp_pace *pace, int64_t cpu, int64_t elapsed, int64_t period);

/* Whether a wake-up was so late that the time in between counts as unreadable. */
bool pp_pace_is_stall(int64_t lateness, int64_t period);

/* Whether such a stall has come in the middle of that look. */
bool pp_pace_stalled_within(const struct pp_moment *moment, int64_t now, int64_t period);
