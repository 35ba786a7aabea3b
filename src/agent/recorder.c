#include "agent/recorder.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/containers.h"

void pp_recorder_init(struct pp_recorder *recorder, const struct pp_sampler_options *options)
{
    *recorder = (struct pp_recorder){.options = *options, .cgroups = pp_cgroups_new(true)};
    recorder->options.cgroups = recorder->cgroups;
    recorder->options.waits = true;
}

static void count(struct pp_recorder *recorder, struct pp_profile *piece)
{
    struct pp_recorder_totals *totals = &recorder->totals;
    struct pp_quality quality = pp_sampler_quality(recorder->sampler);
    totals->processes += quality.processes - recorder->counted.processes;
    totals->busy_ticks += quality.busy_ticks - recorder->counted.busy_ticks;
    totals->late_ticks += quality.late_ticks - recorder->counted.late_ticks;
    recorder->counted = quality;

    pp_id unreadable = pp_profile_marker(piece, PP_MARKER_UNREADABLE);
    for (size_t i = 0; i < hmlenu(piece->samples); i++) {
        const int64_t *values = pp_profile_values(piece, i);
        totals->samples += values[PP_VALUE_SAMPLES];
        totals->cpu += values[PP_VALUE_CPU];
        totals->wall += values[PP_VALUE_WALL];
        if (piece->stacks[piece->samples[i].key.stack].key.location == unreadable) {
            totals->unreadable_cpu += values[PP_VALUE_CPU];
            totals->unreadable_wall += values[PP_VALUE_WALL];
        }
    }
}

static int64_t wall_clock_offset(void)
{
    return pp_clock(CLOCK_REALTIME) - pp_now();
}

/* The sampler dates by the wall clock as it was at the start, so that windows abut. In months that
 * clock gets set, or the machine is suspended, and a server refuses what is dated far from now. */
static void follow_wall_clock(struct pp_recorder *recorder, struct pp_profile *piece)
{
    int64_t step = wall_clock_offset() - recorder->first_offset;
    if (llabs(step - recorder->clock_step) > PP_SECOND)
        recorder->clock_step = step;
    piece->start_time += recorder->clock_step;
}

static void cut(struct pp_recorder *recorder)
{
    int64_t before = pp_now();
    PP_AUTO(pp_profile_drop) struct pp_profile *piece = pp_sampler_take(recorder->sampler);
    follow_wall_clock(recorder, piece);
    count(recorder, piece);
    PP_AUTO(pp_portions_drop)
    struct pp_portion *portions = pp_portions_split(piece, recorder->cgroups);
    pp_cgroups_forget(recorder->cgroups, before);
    PP_EACH (entry, recorder->spans) {
        struct pp_span *span = *entry;
        if (!span->start_time)
            span->start_time = piece->start_time;
        span->duration += piece->duration;
        pp_portions_merge(&span->portions, portions);
    }
}

bool pp_recorder_wake(struct pp_recorder *recorder, struct pp_error *error)
{
    if (!recorder->sampler) {
        recorder->first_offset = wall_clock_offset();
        recorder->clock_step = 0;
        recorder->sampler = pp_sampler_start(&recorder->options, error);
        recorder->counted = (struct pp_quality){0};
        recorder->options.launched = false; /* Its CPU time from its start counts only once. */
    }
    return recorder->sampler;
}

void pp_recorder_rest(struct pp_recorder *recorder)
{
    if (arrlen(recorder->spans))
        return;
    pp_sampler_free(recorder->sampler);
    recorder->sampler = NULL;
}

struct pp_span *pp_recorder_begin(struct pp_recorder *recorder, int64_t ends_at,
                                  pp_span_handler *handler, void *context, struct pp_error *error)
{
    /* With no span open, the sampler has only just started, or the last span has only just ended.
     */
    if (arrlen(recorder->spans) && !recorder->just_cut)
        cut(recorder);
    if (!pp_recorder_wake(recorder, error))
        return NULL;
    struct pp_span *span = pp_alloc(sizeof *span);
    *span = (struct pp_span){.ends_at = ends_at, .handler = handler, .context = context};
    arrput(recorder->spans, span);
    return span;
}

static void free_span(struct pp_span *span)
{
    pp_portions_drop(&span->portions);
    free(span);
}

void pp_recorder_cancel(struct pp_recorder *recorder, struct pp_span *span)
{
    PP_REMOVE(recorder->spans, span);
    free_span(span);
    pp_recorder_rest(recorder); /* Or the next span would get what this one had begun. */
}

int pp_recorder_targets(const struct pp_recorder *recorder)
{
    struct pp_error refusal;
    return recorder->sampler ? pp_sampler_targets(recorder->sampler, &refusal) : 0;
}

int64_t pp_recorder_due(const struct pp_recorder *recorder)
{
    int64_t due = INT64_MAX;
    PP_EACH (span, recorder->spans)
        due = MIN(due, (*span)->ends_at);
    return due;
}

static void finish_spans(struct pp_recorder *recorder, int64_t until)
{
    cut(recorder);
    PP_AUTO(pp_drop_array) struct pp_span **finished = NULL;
    for (ptrdiff_t i = arrlen(recorder->spans); i--;) {
        if (recorder->spans[i]->ends_at <= until) {
            arrput(finished, recorder->spans[i]);
            arrdelswap(recorder->spans, i);
        }
    }
    recorder->just_cut = true;
    PP_EACH (span, finished) {
        PP_EACH (portion, (*span)->portions) {
            portion->profile->start_time = (*span)->start_time;
            portion->profile->duration = (*span)->duration;
        }
        (*span)->handler((*span)->context, *span);
        free_span(*span);
    }
    recorder->just_cut = false;
}

void pp_recorder_work(struct pp_recorder *recorder)
{
    int64_t now = pp_now();
    if (pp_recorder_due(recorder) <= now)
        finish_spans(recorder, now);
}

void pp_recorder_finish(struct pp_recorder *recorder)
{
    struct pp_error none_found;
    if (recorder->sampler) {
        pp_sampler_stop(recorder->sampler, &none_found);
        finish_spans(recorder, INT64_MAX);
    }
    pp_recorder_rest(recorder);
    arrfree(recorder->spans);
    pp_cgroups_drop(&recorder->cgroups);
}
