/* One sampler for any number of spans of time, which may overlap: the agent's own windows, scrapes,
 * and what a backend asks for. Wherever a span begins or ends, the sampler's profile is cut, and
 * the piece goes to each span that was open. For one thread. */
#pragma once

#include "agent/portions.h"
#include "sampler/sampler.h"

struct pp_span;

/* Gets the finished span, which is freed afterwards. It may begin another, with no gap. */
typedef void pp_span_handler(void *context, const struct pp_span *span);

struct pp_span {
    int64_t ends_at;
    int64_t start_time, duration; /* As in each of its profiles. */
    struct pp_portion *portions;  /* None if there was no target. */
    pp_span_handler *handler;
    void *context;
};

struct pp_recorder_totals {
    int64_t processes, samples, busy_ticks, late_ticks;
    int64_t cpu, wall, unreadable_cpu, unreadable_wall;
};

struct pp_recorder {
    struct pp_sampler_options options;
    struct pp_cgroups *cgroups;
    struct pp_sampler *sampler; /* NULL while it rests. */
    struct pp_span **spans;
    struct pp_recorder_totals totals; /* Up to the last cut. */
    struct pp_quality counted;        /* What `totals` has of this sampler's. */
    int64_t first_offset;             /* Of the wall clock, when this sampler started. */
    int64_t clock_step;               /* How far that clock has been set since. */
    bool just_cut;
};

void pp_recorder_init(struct pp_recorder *recorder, const struct pp_sampler_options *options);

/* Starts the sampler, if it rests. */
bool pp_recorder_wake(struct pp_recorder *recorder, struct pp_error *error);
/* Stops it, if no span is open. */
void pp_recorder_rest(struct pp_recorder *recorder);

/* A span from now on. NULL if the sampler cannot start. */
struct pp_span *pp_recorder_begin(struct pp_recorder *recorder, int64_t ends_at,
                                  pp_span_handler *handler, void *context, struct pp_error *error);
/* Its handler is not called. */
void pp_recorder_cancel(struct pp_recorder *recorder, struct pp_span *span);

int pp_recorder_targets(const struct pp_recorder *recorder);

/* When the first span ends, or INT64_MAX. */
int64_t pp_recorder_due(const struct pp_recorder *recorder);
/* Finishes the spans whose time is over. */
void pp_recorder_work(struct pp_recorder *recorder);

/* Stops the sampler, finishes every span early, and frees everything. */
void pp_recorder_finish(struct pp_recorder *recorder);
