#include "sampler/rounds.h"

#include <errno.h>
#include <malloc.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/containers.h"
#include "sampler/tasks/tasks.h"
#include "sampler/tick.h"

#define REVIEW_INTERVAL (250 * PP_MILLISECOND)
/* However far behind we are, the thread that we displaced gets to run between two ticks. */
#define SHORTEST_SLEEP (15 * PP_MICROSECOND)
/* Where ticks on its core come late, a target is read from afar unless its frames move this often.
 */
#define TOO_BUSY_FROM_AFAR 0.4

enum { THREADS_PER_IDLE_POLL = 32 };

/* Returns whether to go on. */
static bool sleep_until(struct pp_rounds *rounds, int64_t deadline)
{
    struct timespec time = pp_timespec(MIN(deadline, rounds->finish_at));
    pthread_mutex_unlock(&rounds->lock);
    pp_stopper_await_stragglers(&rounds->context.stopper, MIN(deadline, rounds->finish_at));
    int status;
    do
        status = sem_clockwait(&rounds->stop, CLOCK_MONOTONIC, &time);
    while (status && errno == EINTR);
    pthread_mutex_lock(&rounds->lock);
    return status && deadline < rounds->finish_at;
}

static int by_core(const void *left, const void *right)
{
    const struct pp_visit *a = left, *b = right;
    return a->core - b->core;
}

/* Lists this round's visits by core, and returns how many cores that makes. */
static int plan_visits(struct pp_rounds *rounds)
{
    int64_t period = rounds->context.ledger.period;
    int any_core = PP_NO_CORE;
    bool at_full_rate = true;
    PP_CLEAR(rounds->visits);
    rounds->idle_load = 0;
    PP_EACH (entry, rounds->scout.attached) {
        struct pp_member *member = *entry;
        if (member->pace.idle_since)
            rounds->idle_load += 1 + (int)hmlen(member->target->threads) / THREADS_PER_IDLE_POLL;
        if (member->pace.due > rounds->start + period / 2) {
            at_full_rate &= member->pace.idle_since != 0;
            continue;
        }
        PP_CLEAR(rounds->cores);
        pp_tick_list_cores(member->target, &rounds->cores);
        PP_EACH (core, rounds->cores) {
            arrput(rounds->visits, ((struct pp_visit){*core, member}));
            any_core = MAX(any_core, *core);
        }
    }
    rounds->context.quality.rounds += at_full_rate;
    PP_EACH (visit, rounds->visits)
        if (visit->core == PP_NO_CORE)
            visit->core = any_core;
    if (arrlen(rounds->visits) > 1)
        qsort(rounds->visits, arrlenu(rounds->visits), sizeof *rounds->visits, by_core);
    int cores = 0;
    PP_EACH (visit, rounds->visits)
        cores += visit == rounds->visits || visit->core != visit[-1].core;
    return cores;
}

/* Returns whether the tick will come on the targets' own core. */
static bool take_position(struct pp_rounds *rounds, struct pp_visit *first, struct pp_visit *end)
{
    struct pp_guest *guest = &rounds->context.guest;
    if (first->core == PP_NO_CORE)
        return false;
    bool from_afar =
        pp_guest_is_crowded_out(guest, rounds->start) && CPU_COUNT(&guest->allowed) > 1;
    for (struct pp_visit *visit = first; from_afar && visit < end; visit++) {
        struct pp_target *target = visit->member->target;
        from_afar = target->moving < TOO_BUSY_FROM_AFAR;
        if (!from_afar) /* On its core we cannot see it calm down, so try again now and then. */
            target->moving *= 0.999;
    }
    if (!from_afar && pp_guest_visit(guest, first->core))
        return true;
    pp_guest_keep_off(guest, first->core);
    return false;
}

static void look(struct pp_rounds *rounds, const struct pp_visit *visit, bool doubtful)
{
    struct pp_member *member = visit->member;
    int64_t period = rounds->context.ledger.period, now = pp_now();
    if (member->moment.round != rounds->number)
        member->moment = pp_pace_moment(&member->pace, rounds->start, period);
    member->moment.round = rounds->number;
    member->moment.now = now;
    struct pp_moment moment = member->moment;
    moment.weight /= doubtful ? PP_DOUBTFUL_WEIGHT_DIVISOR : 1;
    if (!member->target->gone)
        pp_tick(member->target, visit->core, moment);
    bool idle = pp_target_is_idle(member->target);
    rounds->scout.family_ran |= !idle;
    pp_pace_looked(&member->pace, &member->moment, period, idle, rounds->idle_load);
    member->pace.spent += pp_now() - now;
}

/* After a wake-up past the round's end we go on from now, with no burst of catching up. */
static void move_round_to(struct pp_rounds *rounds, int64_t now)
{
    int64_t period = rounds->context.ledger.period;
    if (now > rounds->start + period + period / 4)
        rounds->start = now - period / 2;
}

static bool tick(struct pp_rounds *rounds, struct pp_visit *first, struct pp_visit *end,
                 int64_t deadline)
{
    struct pp_context *context = &rounds->context;
    bool on_target_core = take_position(rounds, first, end);
    deadline = MAX(deadline, pp_now() + SHORTEST_SLEEP);
    bool goes_on = sleep_until(rounds, deadline);
    int64_t now = pp_now();
    if (!goes_on && !pp_pace_is_stall(now - deadline, context->ledger.period))
        return false;
    bool late = pp_guest_woke(&context->guest, deadline, now, on_target_core);
    context->came_late = late;
    context->woke_late_elsewhere =
        context->guest.keeping_off != PP_NO_CORE && now - deadline > PP_LATE;
    bool busy = !first->member->pace.idle_since;
    /* While late ticks are the exception, the punctual ones tell better where CPU time goes. */
    bool doubtful = late && !pp_guest_is_crowded_out(&context->guest, now);
    move_round_to(rounds, now);
    for (const struct pp_visit *visit = first; visit < end; visit++) {
        if (visit > first)
            pp_guest_mind_the_time(&context->guest);
        look(rounds, visit, doubtful);
    }
    context->quality.busy_ticks += busy || context->came_late;
    context->quality.late_ticks += context->came_late;
    for (const struct pp_visit *visit = first; context->with_tasks && visit < end; visit++)
        pp_tasks_work(visit->member->target->tasks, &visit->member->moment);
    return goes_on;
}

/* Starting on the core where the last round ended saves a move. Doing so always would tie each
 * core to the same part of every other round. */
static size_t first_visit(struct pp_rounds *rounds)
{
    size_t count = arrlenu(rounds->visits);
    int core = erand48(rounds->random) < 0.96
                   ? rounds->context.guest.pinned_to
                   : rounds->visits[(size_t)nrand48(rounds->random) % count].core;
    for (size_t i = 0; i < count; i++)
        if (rounds->visits[i].core == core)
            return i;
    return 0;
}

static bool run_ticks(struct pp_rounds *rounds, int cores)
{
    struct pp_visit *visits_end = rounds->visits + arrlen(rounds->visits);
    struct pp_visit *first = rounds->visits + (cores > 1 ? first_visit(rounds) : 0);
    int64_t slot = rounds->context.ledger.period / cores;
    int64_t deadline = rounds->start + (int64_t)(erand48(rounds->random) * (double)slot);
    for (int i = 0; i < cores; i++, deadline += slot) {
        struct pp_visit *end = first;
        while (end < visits_end && end->core == first->core)
            end++;
        if (!tick(rounds, first, end, deadline))
            return false;
        first = end == visits_end ? rounds->visits : end;
    }
    return true;
}

/* Our own CPU time, which is what a target can feel, is shared out by the time that looks took. */
static void review_costs(struct pp_rounds *rounds, int64_t now)
{
    struct pp_context *context = &rounds->context;
    int64_t own_cpu = pp_clock(CLOCK_THREAD_CPUTIME_ID), spent = 1;
    PP_EACH (member, rounds->scout.attached)
        spent += (*member)->pace.spent;
    int64_t on_threads = own_cpu - context->quality.own_cpu - context->task_cpu;
    context->task_cpu = 0;
    double scale = MIN((double)on_threads / (double)spent, 1.5);
    PP_EACH (member, rounds->scout.attached) {
        struct pp_pace *pace = &(*member)->pace;
        pp_pace_review(pace, (int64_t)(scale * (double)pace->spent), now - rounds->reviewed_at,
                       context->ledger.period);
        context->quality.rate_lowered |= pace->stride > 1;
    }
    context->quality.own_cpu = own_cpu;
    context->quality.real_time = context->guest.real_time;
    rounds->reviewed_at = now;
}

/* Returns when the scout wants to work next. */
static int64_t do_chores(struct pp_rounds *rounds)
{
    int64_t now = pp_now();
    for (ptrdiff_t i = arrlen(rounds->visits); i--;) {
        struct pp_member *member = rounds->visits[i].member;
        if (member->target && member->target->gone)
            pp_scout_detach(&rounds->scout, member,
                            MIN(pp_moment_last_known(&member->moment), now));
    }
    PP_CLEAR(rounds->visits);
    if (rounds->renewal_due) {
        pp_scout_renew(&rounds->scout);
        malloc_trim(0); /* Or the process would keep the size of its busiest moment. */
    }
    rounds->renewal_due = false;
    if (now - rounds->reviewed_at >= REVIEW_INTERVAL)
        review_costs(rounds, now);
    return pp_scout_work(&rounds->scout, now);
}

/* Rounds in which nothing is due need no wake-up. They count as sampled unless the rate is low. */
static void skip_empty_rounds(struct pp_rounds *rounds, int64_t scout_due)
{
    int64_t period = rounds->context.ledger.period;
    int64_t due = MIN(scout_due, rounds->finish_at);
    bool all_idle = true;
    PP_EACH (member, rounds->scout.attached) {
        due = MIN(due, (*member)->pace.due);
        all_idle &= (*member)->pace.idle_since != 0;
    }
    int64_t skipped = MAX(MIN(due - rounds->start, PP_SECOND) / period, 0);
    rounds->start += skipped * period;
    rounds->context.quality.rounds += all_idle ? skipped : 0;
}

void pp_rounds_run(struct pp_rounds *rounds)
{
    int64_t period = rounds->context.ledger.period;
    rounds->start = rounds->reviewed_at = pp_now();
    rounds->context.quality.own_cpu = pp_clock(CLOCK_THREAD_CPUTIME_ID);
    memcpy(rounds->random, &rounds->start, sizeof rounds->random);
    for (bool goes_on = true; goes_on;) {
        int64_t scout_due = do_chores(rounds);
        if (pp_scout_has_nothing_left(&rounds->scout))
            break;
        if (!arrlen(rounds->scout.attached)) {
            /* An interpreter that is starting is worth looking for more often than once a period.
             */
            goes_on = sleep_until(rounds, MAX(scout_due, pp_now() + SHORTEST_SLEEP));
            int64_t waited = MAX(pp_now() - rounds->start, 0) / period;
            rounds->start += waited * period;
            rounds->context.quality.rounds += waited;
            continue;
        }
        move_round_to(rounds, pp_now());
        skip_empty_rounds(rounds, scout_due);
        rounds->number++;
        int cores = plan_visits(rounds);
        goes_on =
            cores ? run_ticks(rounds, cores) : sleep_until(rounds, rounds->start + period / 2);
        rounds->start += period;
    }
    arrfree(rounds->visits);
    arrfree(rounds->cores);
}
