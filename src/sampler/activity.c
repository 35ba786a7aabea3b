#include "sampler/activity.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/containers.h"

#define RECENT (500 * PP_MILLISECOND)
#define LONG_SLEEP (200 * PP_MILLISECOND)
#define JUST_NOW (200 * PP_MICROSECOND)
#define OWN_VISIT (30 * PP_MICROSECOND)
#define SAME_INSTANT (10 * PP_MICROSECOND)
#define NEARLY_SAME_INSTANT (30 * PP_MICROSECOND)
enum { NEAR_STACK_POINTER = 1024 };

static bool read_coarse_clock(struct pp_target *target, struct pp_thread *thread,
                              struct pp_os_thread_clock *clock)
{
    struct pp_stat stat;
    if (!pp_os_thread_read_stat(&thread->os, &stat))
        return false;
    /* A short run leaves no trace in this clock, so any sign of one has to do. */
    bool may_have_run = stat.state == 'R' || thread->switches_at_read != target->gil.switches;
    *clock = (struct pp_os_thread_clock){stat.cpu, 0, thread->clock.arrivals + may_have_run};
    return true;
}

bool pp_activity_peek(struct pp_target *target, struct pp_thread *thread)
{
    struct pp_os_thread_clock *clock = &thread->peeked_clock;
    thread->peeked = target->coarse_clock ? read_coarse_clock(target, thread, clock)
                                          : pp_os_thread_read_clock(&thread->os, clock);
    return thread->peeked &&
           (clock->cpu != thread->clock.cpu || clock->arrivals != thread->clock.arrivals);
}

int64_t pp_activity_poll(struct pp_target *target, struct pp_thread *thread, int64_t now)
{
    if (target->context->timeless)
        return 0;
    /* Opening a thread's files costs more than the rest of a tick, and it may not live to see the
     * next. If it holds the GIL it is running, and its CPU time shows in the process's clock. */
    bool newborn = thread->newborn;
    thread->newborn = false;
    if (newborn && thread->runs_python && !thread->peeked) {
        thread->ran_throughout = true;
        return 0;
    }
    if (!thread->peeked)
        pp_activity_peek(target, thread);
    thread->ended |= !thread->peeked;
    thread->peeked = false;
    struct pp_os_thread_clock clock = thread->peeked_clock;
    /* A clock that went back is that of a new thread with the same id. */
    thread->ended = thread->ended || clock.cpu < thread->clock.cpu;
    if (thread->ended)
        return 0;
    int64_t used = clock.cpu - thread->clock.cpu, elapsed = now - thread->clock_time;
    thread->ran |= used || clock.arrivals != thread->clock.arrivals;
    if (clock.arrivals > thread->clock.arrivals) {
        int64_t sleep = (now - thread->arrived_at) /
                        (int64_t)MIN(clock.arrivals - thread->clock.arrivals, INT32_MAX);
        thread->sleeps_long = sleep > LONG_SLEEP && !thread->hot;
        thread->arrived_at = now;
    }
    /* At a high rate, our own visit is a good part of the time between two polls. */
    int64_t own_share = MIN(clock.queued - thread->clock.queued, MIN(OWN_VISIT, used / 2));
    if (elapsed > 0)
        thread->ran_throughout = 16 * (used + own_share) >= 15 * elapsed;
    if (thread->clock_time) {
        thread->recent.wall += elapsed;
        thread->recent.cpu += used;
        thread->recent.queued += clock.queued - thread->clock.queued;
    }
    if (thread->recent.wall > RECENT) {
        thread->recent.wall /= 2;
        thread->recent.cpu /= 2;
        thread->recent.queued /= 2;
    }
    /* An audit may have counted a new thread's time already. If not, the next one will. */
    int64_t counted = thread->clock_time ? 0 : MIN(used, target->ownerless_cpu);
    target->ownerless_cpu -= counted;
    target->known_cpu += used - counted;
    thread->clock = clock;
    thread->clock_time = now;
    return used;
}

bool pp_activity_may_be_queueing(const struct pp_thread *thread)
{
    return 32 * thread->recent.queued > thread->recent.wall;
}

/* Whether the thread left our core at the instant when we came to it. */
static bool was_displaced(struct pp_context *context, int64_t last_ran, bool holds_gil)
{
    struct pp_os_thread_switches own;
    if (context->self_ran_read_at < context->guest.arrived) {
        /* A core's clock mostly keeps pace with ours. A holder that left it just before we came
         * was still at work where we see it; any other thread may have slept and woken since. */
        int64_t *lag =
            &context->core_clock_lags[(size_t)sched_getcpu() % PP_COUNT(context->core_clock_lags)];
        if (holds_gil && llabs(context->guest.arrived - *lag - last_ran) < NEARLY_SAME_INSTANT)
            return true;
        if (!pp_os_thread_read_switches(&context->self, &own))
            return false;
        context->self_ran = own.last_ran;
        context->self_ran_read_at = pp_now();
        *lag = context->guest.arrived - own.last_ran;
    }
    /* Our own stamp is that of our arrival, unless the scheduler has moved it on since. */
    int64_t apart = context->self_ran - last_ran;
    return apart > -SAME_INSTANT &&
           apart < context->self_ran_read_at - context->guest.arrived + SAME_INSTANT;
}

static bool is_on_our_core(const struct pp_target *target, const struct pp_thread *thread,
                           bool holds_gil)
{
    int32_t core = holds_gil ? thread->core : PP_NO_CORE;
    if (!holds_gil && thread->pthread && pp_has(target->runtime.core_offset) &&
        !pp_read(&target->process->stacks, pp_core_field(&target->runtime, thread->pthread).address,
                 &core, sizeof core))
        return false;
    return core == sched_getcpu();
}

/* The kernel calls a thread running while it only queues for a core. */
static enum pp_state running_or_runnable(struct pp_target *target, struct pp_thread *thread,
                                         bool holds_gil)
{
    /* Taking a holder's wait for work puts time on the stack that works anyway. Any other thread
     * queues where it slept, and often just now: our timer sets off those that are nearly due. */
    bool rarely_queues = holds_gil && 16 * thread->recent.queued < thread->recent.cpu;
    if (rarely_queues || thread->ran_throughout || target->coarse_clock)
        return PP_STATE_RUNNING;
    struct pp_context *context = target->context;
    bool just_polled = pp_now() - thread->clock_time < JUST_NOW;
    if (just_polled && !thread->ran && thread->account.current.key.state != PP_STATE_RUNNING)
        return PP_STATE_RUNNABLE;
    /* On our own core, only the one thread that we displaced was running. */
    if (context->displacement_found_for == context->guest.arrived &&
        is_on_our_core(target, thread, holds_gil))
        return PP_STATE_RUNNABLE;
    struct pp_os_thread_clock clock = thread->clock;
    struct pp_os_thread_switches switches;
    if ((!just_polled && !pp_os_thread_read_clock(&thread->os, &clock)) ||
        !pp_os_thread_read_switches(&thread->os, &switches) || clock.arrivals > switches.departures)
        return PP_STATE_RUNNING;
    if (!was_displaced(context, switches.last_ran, holds_gil))
        return PP_STATE_RUNNABLE;
    context->displacement_found_for = context->guest.arrived;
    return PP_STATE_RUNNING;
}

/* With musl, a condition variable heads a list of nodes on its waiters' stacks, and each sleeps on
 * a word of its own node. */
static bool is_queued_on(const struct pp_target *target, struct pp_range gil, uint64_t futex)
{
    enum { CONDITION_HEAD = 8, NODE_NEXT = 8, NODE_FUTEX = 20, MAX_WAITERS = 1024 };
    const struct pp_memory *memory = &target->process->stacks;
    /* It follows the count of switches. */
    uint64_t condition = gil.address + (uint64_t)target->runtime.layout.gil.switch_number + 8;
    uint64_t node = pp_read_word(memory, condition + CONDITION_HEAD);
    for (int i = 0; node && node + NODE_FUTEX != futex && i < MAX_WAITERS; i++)
        node = pp_read_word(memory, node + NODE_NEXT);
    return node + NODE_FUTEX == futex;
}

/* Which word of the GIL a waiter sleeps on depends on the C library. */
static bool waits_for_gil(const struct pp_target *target, const struct pp_os_thread_call *call)
{
    if (call->number != SYS_futex)
        return false;
    uint64_t futex = call->arguments[0];
    bool on_own_stack = futex - call->stack_pointer < NEAR_STACK_POINTER;
    PP_EACH (interpreter, target->interpreters) {
        struct pp_range gil = (*interpreter)->python.gil;
        if (futex - gil.address < gil.size || (on_own_stack && is_queued_on(target, gil, futex)))
            return true;
    }
    return false;
}

enum pp_state pp_activity_state(struct pp_target *target, struct pp_thread *thread, bool holds_gil)
{
    if (holds_gil && thread->ran_throughout)
        return PP_STATE_RUNNING;
    struct pp_os_thread_call call;
    if (!target->calls_withheld && pp_os_thread_read_call(&thread->os, &call)) {
        if (call.running)
            return running_or_runnable(target, thread, holds_gil);
        return waits_for_gil(target, &call) ? PP_STATE_GIL : PP_STATE_BLOCKED;
    }
    struct pp_stat stat;
    if (!pp_os_thread_read_stat(&thread->os, &stat))
        return PP_STATE_UNKNOWN;
    if (stat.state == 'R')
        return running_or_runnable(target, thread, holds_gil);
    bool gil_is_taken = target->gil.enabled && (target->parallel || target->gil.locked);
    return gil_is_taken && !holds_gil && arrlen(thread->states) && stat.state == 'S'
               ? PP_STATE_UNKNOWN
               : PP_STATE_BLOCKED;
}
