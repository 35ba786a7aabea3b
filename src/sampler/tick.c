#include "sampler/tick.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/containers.h"
#include "sampler/activity.h"
#include "sampler/batch.h"
#include "sampler/capture.h"
#include "sampler/collector.h"
#include "sampler/crowds.h"
#include "sampler/observe.h"
#include "sampler/pace.h"
#include "sampler/roster.h"
#include "sampler/tasks/tasks.h"

enum {
    QUIET_TICKS_TO_COOL = 12,
    FEW_THREADS = 8,
    MAX_HOPS = 3,
    MANY_NAMES = 16,
    /* The process's clock visits every thread, so it is read less often as they grow. */
    THREADS_PER_TICK_BETWEEN_AUDITS = 32,
    AUDIT_SLOWDOWN = 4,
};
#define DISCOVERY_INTERVAL (250 * PP_MILLISECOND)
#define LISTING_INTERVAL (50 * PP_MILLISECOND)
#define CHECK_INTERVAL (500 * PP_MILLISECOND)

static struct pp_thread *last_holder(struct pp_target *target)
{
    const struct pp_watched_state *state = hmget(target->states, target->gil.last_holder);
    return state ? state->thread : NULL;
}

static void discover_states(struct pp_target *target, int64_t now)
{
    target->discovery_due = now + DISCOVERY_INTERVAL;
    pp_roster_discover_states(target);
}

/* The holder's is the one stack that can be moving. */
static void observe_holder(struct pp_target *target, const struct pp_moment *moment)
{
    if (!target->gil.locked && target->holder_is_steady && !target->prefetched &&
        (last_holder(target) || !arrlen(target->hot)))
        return;
    /* A new thread state often has the address of one that has just ended. */
    for (int attempt = 0; attempt < 2; attempt++) {
        if (!last_holder(target)) {
            target->prefetched = NULL;
            discover_states(target, moment->now);
        }
        struct pp_thread *holder = last_holder(target);
        if (!holder || holder->observed_round == moment->round)
            return;
        if (target->prefetched && target->prefetched->thread != holder)
            target->prefetched = NULL;
        if (!holder->hot)
            pp_roster_heat(target, holder);
        pp_observe(target, holder, true, moment);
        if (last_holder(target))
            return;
    }
}

/* The list may grow meanwhile. */
static void observe_hot_threads(struct pp_target *target, int core, const struct pp_moment *moment)
{
    for (ptrdiff_t i = 0; i < arrlen(target->hot); i++) {
        size_t left = arrlenu(target->hot) - (size_t)i;
        if (i % PP_BATCH_THREADS == 0 && left > 2 && !target->parallel)
            pp_batch_fetch(target, target->hot + i, MIN(left, PP_BATCH_THREADS), moment->round);
        struct pp_thread *thread = target->hot[i];
        if (thread->observed_round == moment->round ||
            (target->parallel && thread->home != PP_NO_CORE && thread->home != core &&
             thread->observed_round == target->previous_round))
            continue;
        pp_guest_mind_the_time(&target->context->guest);
        pp_observe(target, thread, target->parallel || thread == last_holder(target), moment);
    }
    pp_batch_discard(&target->context->batch);
}

static void poll_hot_threads(struct pp_target *target, const struct pp_moment *moment)
{
    PP_EACH (thread, target->hot)
        if (!(*thread)->ended && ((*thread)->clock_time || !(*thread)->runs_python))
            pp_observe_clock(target, *thread, moment);
}

/* Finds the cold threads that have run, until they explain the process's clock. */
static void sweep(struct pp_target *target, int64_t process_cpu, const struct pp_moment *moment)
{
    for (ptrdiff_t i = hmlen(target->threads); i-- && target->known_cpu < process_cpu;) {
        struct pp_thread *thread = target->threads[i].value;
        if (thread->hot)
            continue;
        pp_guest_mind_the_time(&target->context->guest);
        pp_observe_clock(target, thread, moment);
        if (thread->ran || thread->ended)
            pp_roster_heat(target, thread);
    }
}

static bool audit_is_due(struct pp_target *target)
{
    ptrdiff_t interval = 1 + hmlen(target->threads) / THREADS_PER_TICK_BETWEEN_AUDITS;
    bool none_is_cold = arrlen(target->hot) == hmlen(target->threads);
    if (!target->parallel && arrlen(target->hot) && (!target->switched_since_audit || none_is_cold))
        interval *= AUDIT_SLOWDOWN;
    return ++target->ticks_since_audit >= interval || !arrlen(target->hot);
}

/* The process's clock tells in one call whether any thread that we do not poll has run. It must
 * have been read before the hot threads' clocks, so that their progress cannot look like that. */
static void audit(struct pp_target *target, int core, int64_t process_cpu, struct pp_moment moment)
{
    int64_t previous_audit = target->audited_until;
    target->audited_until = moment.until;
    target->ticks_since_audit = 0;
    target->switched_since_audit = false;
    if (target->known_cpu < process_cpu)
        poll_hot_threads(target, &moment);
    if (target->known_cpu >= process_cpu)
        return;

    if (target->discovery_due < moment.now + DISCOVERY_INTERVAL)
        discover_states(target, moment.now);
    observe_hot_threads(target, core, &moment);
    sweep(target, process_cpu, &moment);
    if (target->known_cpu < process_cpu && moment.now >= target->listing_due) {
        target->listing_due = moment.now + LISTING_INTERVAL;
        pp_roster_discover_threads(target);
    }
    /* They woke at some time since the last audit. */
    if (!moment.stalled_since)
        moment.from = MIN(moment.from, (previous_audit + moment.from) / 2);
    observe_hot_threads(target, core, &moment);
    int64_t rest = MAX(process_cpu - target->known_cpu, 0);
    target->known_cpu += rest;
    target->ownerless_cpu += rest;
}

static void retire_threads(struct pp_target *target, int64_t time)
{
    for (ptrdiff_t i = arrlen(target->hot); i--;) {
        struct pp_thread *thread = target->hot[i];
        bool cools_early = thread->sleeps_long && arrlen(target->hot) > FEW_THREADS &&
                           thread->account.current.key.state == PP_STATE_BLOCKED;
        if (!thread->ended && !cools_early && thread->quiet_ticks < QUIET_TICKS_TO_COOL)
            continue;
        if (!thread->ended && pp_collector_sleeps_in_finalizer(target, thread))
            continue;
        arrdelswap(target->hot, i);
        if (thread->ended)
            pp_roster_drop_thread(target, thread, time, PP_THREAD_ENDED);
        else
            pp_roster_cool(thread);
    }
}

static void account_for_gil(struct pp_target *target, const struct pp_moment *moment)
{
    bool contended = false;
    PP_EACH (thread, target->hot)
        contended |= (*thread)->account.current.key.state == PP_STATE_GIL;
    PP_EACH (thread, target->hot) {
        bool holds = (*thread)->runs_python && target->gil.enabled && (*thread)->stack;
        pp_account_hold(&target->context->ledger, &(*thread)->account, moment->from,
                        !holds      ? PP_GIL_NOT_HELD
                        : contended ? PP_GIL_CONTENDED
                                    : PP_GIL_HELD);
    }
}

static void watch_for_crowds(struct pp_target *target, int64_t now)
{
    if (now < target->crowds_due || arrlen(target->hot) < PP_CROWD)
        return;
    int runnable = 0;
    PP_EACH (thread, target->hot)
        runnable += (*thread)->account.current.key.state == PP_STATE_RUNNABLE;
    if (runnable >= PP_CROWD) {
        target->crowds_due = now + PP_SECOND;
        pp_find_crowds(target);
    }
}

/* Negative once the process is gone. That clock goes by its id, which another process can get in a
 * stall. */
static int64_t read_process_clock(const struct pp_target *target, const struct pp_moment *moment)
{
    int64_t cpu = pp_clock(target->cpu_clock);
    bool stalled = pp_pace_stalled_within(moment, pp_now(), target->context->ledger.period);
    return stalled && !pp_process_is_same_program(target->process) ? -1 : cpu;
}

static void begin_round(struct pp_target *target, int core, struct pp_moment *moment)
{
    target->previous_round = target->looked_round;
    target->looked_round = moment->round;
    pp_code_cache_trim(&target->codes);
    if (!pp_capture_gil(target)) {
        target->gil = (struct pp_gil){.switches = target->gil.switches + 1};
        target->discovery_due = target->check_due = 0;
    }
    if (!target->parallel)
        observe_holder(target, moment);
    target->prefetched = NULL;

    /* With no GIL to change hands, nothing else gives a new thread away in time. */
    bool active = arrlen(target->hot);
    if (!target->discovery_due ||
        (active && (moment->now >= target->discovery_due || target->parallel)))
        discover_states(target, moment->now);
    bool audited = audit_is_due(target) || moment->stalled_since;
    int64_t process_cpu = audited ? read_process_clock(target, moment) : 0;
    observe_hot_threads(target, core, moment);
    if (audited)
        audit(target, core, process_cpu, *moment);

    if (process_cpu < 0 ||
        ((arrlen(target->hot) || !target->check_due) && moment->now >= target->check_due)) {
        target->check_due = moment->now + CHECK_INTERVAL;
        target->gone = !pp_process_is_same_program(target->process);
    }
}

void pp_tick(struct pp_target *target, int core, struct pp_moment moment)
{
    /* In a long stall there is time for another process to get the same id. */
    if (moment.stalled_since && !pp_process_is_same_program(target->process)) {
        target->gone = true;
        return;
    }
    target->hops_left = MAX_HOPS;
    if (target->looked_round != moment.round)
        begin_round(target, core, &moment);
    else
        observe_hot_threads(target, core, &moment);
    account_for_gil(target, &moment);
    watch_for_crowds(target, moment.now);
    if (!target->gone)
        retire_threads(target, pp_moment_last_known(&moment));
}

void pp_tick_list_cores(const struct pp_target *target, int **cores)
{
    ptrdiff_t before = arrlen(*cores);
    if (target->parallel) {
        PP_EACH (thread, target->hot)
            if ((*thread)->home != PP_NO_CORE)
                arrput(*cores, (*thread)->home);
    }
    if (arrlen(*cores) == before)
        arrput(*cores, target->parallel || pp_target_is_idle(target) ? PP_NO_CORE : target->home);
}

/* Clocks first, and quickly, so that all of them start at about the same time. */
void pp_tick_first(struct pp_target *target, int64_t cpu_at_start)
{
    struct pp_context *context = target->context;
    pp_roster_discover_threads(target);
    int64_t now = pp_now(), process_cpu = pp_clock(target->cpu_clock);
    PP_EACH (thread, target->hot)
        pp_activity_poll(target, *thread, now);
    target->known_cpu = process_cpu;
    target->cpu_at_start = cpu_at_start < 0 ? process_cpu : cpu_at_start;
    target->account.cpu_before_attach = process_cpu - target->cpu_at_start;

    if (!context->timeless)
        pp_find_crowds(target);
    discover_states(target, now);
    pp_capture_gil(target);
    int64_t from = context->readings_hold_from ? context->readings_hold_from : now;
    struct pp_moment moment = {.round = -1, .now = now, .from = from, .until = now};
    target->audited_until = now;
    target->looked_round = moment.round;
    target->hops_left = MAX_HOPS;
    if (arrlen(target->hot) >= MANY_NAMES && arrlen(target->interpreters))
        pp_thread_names_read_all(target->interpreters[0]->names, 3 * arrlenu(target->hot));
    /* One at a time, so that a thousand parked threads never hold their frames at once. */
    for (ptrdiff_t i = 0; i < arrlen(target->hot); i++) {
        struct pp_thread *thread = target->hot[i];
        pp_guest_mind_the_time(&context->guest);
        pp_observe(target, thread, true, &moment);
        if (context->on_first_reading)
            context->on_first_reading(context->listener, target, thread);
        if (thread->account.current.key.state >= PP_STATE_BLOCKED && !thread->ended &&
            !pp_collector_sleeps_in_finalizer(target, thread)) {
            pp_roster_cool(thread);
            arrdelswap(target->hot, i);
            i--;
        }
    }
    PP_EACH (interpreter, target->interpreters)
        pp_thread_names_forget((*interpreter)->names);
}

void pp_tick_last(struct pp_target *target, int64_t process_cpu, int64_t time)
{
    struct pp_moment moment = {.now = time};
    poll_hot_threads(target, &moment);
    sweep(target, process_cpu, &moment);
}
