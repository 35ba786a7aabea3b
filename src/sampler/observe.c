#include "sampler/observe.h"

#include <sys/param.h>

#include "base/containers.h"
#include "sampler/activity.h"
#include "sampler/capture.h"
#include "sampler/collector.h"
#include "sampler/native.h"
#include "sampler/roster.h"
#include "sampler/stacks.h"

/* Moving costs as much as several reads from afar, so a thread must have settled down first. */
enum { TICKS_BEFORE_FOLLOWING = 6 };
enum { PREEMPTED_WEIGHT_DIVISOR = 32 };
enum { SLEEPS_THAT_MAKE_A_HABIT = 8, SPOT_CHECK_INTERVAL = 4 };
enum { READS_AT_REST = 3 };

void pp_observe_clock(struct pp_target *target, struct pp_thread *thread,
                      const struct pp_moment *moment)
{
    int64_t used = pp_activity_poll(target, thread, moment->now);
    if (moment->stalled_since)
        thread->account.stalled_cpu += used;
    else
        thread->account.cpu += used;
}

/* The next tick should find the thread on our own core, where it is cheapest to read. */
static void follow(struct pp_target *target, struct pp_thread *thread)
{
    struct pp_guest *guest = &target->context->guest;
    int *home = target->parallel ? &thread->home : &target->home;
    if (thread->core == *home || thread->core == PP_NO_CORE) {
        target->ticks_away_from_home = 0;
    } else if (thread->core == sched_getcpu() || *home == PP_NO_CORE ||
               ++target->ticks_away_from_home >= TICKS_BEFORE_FOLLOWING || target->parallel) {
        target->ticks_away_from_home = 0;
        bool may_visit =
            !target->coarse_clock && pp_guest_may_visit(guest, thread->core, thread->os.tid);
        *home = may_visit ? thread->core : PP_NO_CORE;
    }
}

static pp_id stack_with_state(struct pp_profile *profile, const struct pp_thread *thread,
                              pp_id stack, enum pp_state state)
{
    if (state == PP_STATE_GIL)
        return pp_stack_with_marker(profile, stack, PP_MARKER_GIL_WAIT);
    if (thread->collection.running)
        return pp_stack_with_marker(profile, stack, pp_collection_marker(&thread->collection));
    return stack;
}

static void enter(struct pp_target *target, struct pp_thread *thread, pp_id stack,
                  enum pp_state state, const struct pp_moment *moment)
{
    const struct pp_ledger *ledger = &target->context->ledger;
    if (moment->stalled_since)
        pp_account_move(ledger, &thread->account, moment->stalled_since,
                        pp_stack_with_marker(ledger->profile, 0, PP_MARKER_UNREADABLE),
                        PP_STATE_UNKNOWN);
    pp_account_move(ledger, &thread->account, moment->from,
                    stack_with_state(ledger->profile, thread, stack, state), state);
    /* One that has taken the GIL since the tick began was most likely woken by our own timer. */
    bool just_woke = thread->runs_python && !target->parallel && !target->gil.locked;
    if (state == PP_STATE_RUNNING && !just_woke)
        pp_account_sight(&thread->account, moment->weight);
    /* Where a starved thread was preempted is better than no place at all for its CPU time. */
    else if (state == PP_STATE_RUNNABLE && thread->runs_python && !just_woke)
        pp_account_sight(&thread->account, moment->weight / PREEMPTED_WEIGHT_DIVISOR);
}

/* A server's worker is back where it always sleeps nearly every time that it has run. While the
 * GIL is free that gets only spot checks, and a sighting in one stands for those left out. */
static enum pp_state find_state(struct pp_target *target, struct pp_thread *thread, int64_t *weight,
                                bool *assumed)
{
    bool same_place = thread->stack == thread->sleeps_at;
    if (same_place && thread->times_asleep_here >= SLEEPS_THAT_MAKE_A_HABIT && !target->parallel &&
        !target->gil.locked && !thread->runs_python && !thread->ran_throughout &&
        !pp_activity_may_be_queueing(thread)) {
        *assumed = ++thread->checks_left_out % SPOT_CHECK_INTERVAL;
        if (*assumed)
            return PP_STATE_BLOCKED;
        *weight *= SPOT_CHECK_INTERVAL;
    }
    enum pp_state state = pp_activity_state(target, thread, thread->runs_python);
    if (state == PP_STATE_BLOCKED) {
        thread->sleeps_at = thread->stack;
        thread->times_asleep_here =
            same_place ? MIN(thread->times_asleep_here + 1, SLEEPS_THAT_MAKE_A_HABIT) : 0;
    } else if (same_place && state == PP_STATE_RUNNING) {
        thread->times_asleep_here = 0;
    }
    return state;
}

/* A thread that moved while it was read may have come to rest since. Nothing would have it read
 * again until it next runs, so its whole sleep would be unreadable. */
static enum pp_state read_again_at_rest(struct pp_target *target, struct pp_thread *thread,
                                        enum pp_state state, int64_t now)
{
    for (int i = 0; i < READS_AT_REST && pp_has_lost_frames(thread) && state != PP_STATE_RUNNING;
         i++) {
        pp_capture(target, thread, true, now);
        state = pp_activity_state(target, thread, thread->runs_python);
    }
    return state;
}

void pp_observe(struct pp_target *target, struct pp_thread *thread, bool suspect,
                const struct pp_moment *moment)
{
    enum pp_state was = thread->account.current.key.state;
    int64_t unreachable_before = target->context->quality.unreachable_ticks;
    thread->observed_round = moment->round;
    /* A stack that may be moving comes first, while this is still the tick's own instant. */
    bool captured =
        suspect && (target->prefetched || target->gil.locked || was == PP_STATE_RUNNING);
    if (captured) {
        target->context->guest.borrowing |= target->gil.locked && thread->core == sched_getcpu();
        pp_capture(target, thread, true, moment->now);
    }
    pp_observe_clock(target, thread, moment);
    if (thread->ended)
        return;

    bool asleep = !thread->ran && thread->stack && was > PP_STATE_RUNNABLE &&
                  !(captured && thread->runs_python);
    thread->quiet_ticks = asleep && was != PP_STATE_GIL ? thread->quiet_ticks + 1 : 0;
    if (asleep && (was == PP_STATE_GIL || !pp_activity_may_be_queueing(thread)))
        return;
    /* Only running can take a thread out of the queue for a core. */
    if (was == PP_STATE_RUNNABLE && !thread->ran && thread->stack && !thread->runs_python &&
        !pp_has_lost_frames(thread))
        return;

    /* A waiter wakes every few milliseconds, and may then queue for a core as well. */
    bool still_waits = was == PP_STATE_GIL && target->gil.locked && !suspect &&
                       (!thread->ran || thread->switches_at_read == target->gil.switches);
    bool may_have_changed = !thread->stack || thread->runs_python ||
                            (thread->ran && (suspect || target->parallel ||
                                             thread->switches_at_read != target->gil.switches));
    if (!captured && may_have_changed &&
        pp_capture(target, thread, suspect, moment->now) == PP_CAPTURE_MOVED_ON)
        return;
    struct pp_moment weighted = *moment;
    /* It has come over to the core on which we were keeping out of its way, and made us wait. */
    if (target->context->woke_late_elsewhere && thread->runs_python &&
        thread->core == sched_getcpu()) {
        weighted.weight /= PP_DOUBTFUL_WEIGHT_DIVISOR;
        target->context->came_late = true;
    }
    bool assumed = false;
    enum pp_state state = find_state(target, thread, &weighted.weight, &assumed);
    int64_t unreachable_if_lost = target->context->quality.unreachable_ticks;
    state = read_again_at_rest(target, thread, state, moment->now);
    if (state == PP_STATE_RUNNABLE && still_waits)
        state = PP_STATE_GIL;
    if (state <= PP_STATE_RUNNABLE) {
        thread->quiet_ticks = 0;
        target->context->guest.borrowing |=
            suspect ? thread->core == sched_getcpu()
                    : state == PP_STATE_RUNNING && thread->ran_throughout;
    }
    pp_id stack = thread->stack;
    if (target->context->may_stop)
        stack = pp_native_stack(target, thread, state, assumed || asleep, moment);
    target->context->quality.unreachable_ticks =
        pp_has_lost_frames(thread) ? unreachable_if_lost : unreachable_before;
    enter(target, thread, stack, state, &weighted);

    if (thread->runs_python && state <= PP_STATE_RUNNABLE) {
        follow(target, thread);
    } else {
        thread->home = PP_NO_CORE;
    }
    if (thread->ran)
        pp_roster_update_name(target, thread, moment->now);
    thread->ran = false;
}
