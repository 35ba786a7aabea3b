#include "sampler/pause.h"

#include "base/clock.h"
#include "base/containers.h"
#include "sampler/capture.h"

/* A thread stops as soon as it has a core and leaves the kernel. */
#define PATIENCE (20 * PP_MILLISECOND)
#define PATIENCE_AT_FIRST (200 * PP_MILLISECOND)
#define LONG_STRETCH (5 * PP_MILLISECOND)
#define SHORT_STRETCH (500 * PP_MICROSECOND)
#define RETRY_AFTER_REFUSAL (100 * PP_MILLISECOND)

enum { SIGHTINGS_TO_KNOW_A_LINE = 12 };

/* For a thread that is known to stand still, so that one walk is enough. */
static void capture_in_place(struct pp_target *target, struct pp_thread *thread, int64_t now)
{
    struct pp_guest *guest = &target->context->guest;
    int hops_left = target->hops_left;
    bool borrowing = guest->borrowing;
    target->hops_left = 0;
    target->prefetched = NULL;
    guest->borrowing = false; /* A move to another core would lengthen a stop. */
    thread->collection.running = thread->was_collecting; /* This takes the last capture's place. */
    thread->stands_still = true;
    pp_capture(target, thread, true, now);
    thread->stands_still = false;
    guest->borrowing = borrowing;
    target->hops_left = hops_left;
}

static void copy_stack(struct pp_target *target, const struct pp_thread *thread,
                       uint64_t stack_pointer)
{
    /* The C library keeps a thread's descriptor just above its stack. */
    enum { USUAL_STACK = 64 << 10 };
    uint64_t end =
        thread->pthread - stack_pointer < USUAL_STACK ? thread->pthread : thread->native.stack_end;
    pp_stack_copy_take(&target->context->native.copy, &target->process->stacks, stack_pointer, end);
}

void pp_pause_learn(struct pp_thread *thread, const struct pp_os_thread_call *call)
{
    thread->pause.fragile |= !call->running && pp_call_is_fragile(call->number);
}

static bool is_running(struct pp_target *target, struct pp_thread *thread)
{
    struct pp_os_thread_call call;
    struct pp_stat stat;
    if (target->calls_withheld)
        return pp_os_thread_read_stat(&thread->os, &stat) && stat.state == 'R';
    if (!pp_os_thread_read_call(&thread->os, &call))
        return false;
    pp_pause_learn(thread, &call);
    return call.running;
}

/* Had the line made fragile calls, one of these sightings would have found it asleep in one. */
static bool is_at_a_known_line(struct pp_target *target, struct pp_thread *thread)
{
    pp_id line = target->context->ledger.profile->stacks[thread->stack].key.location;
    int sightings = hmget(thread->pause.sightings, line);
    if (sightings < SIGHTINGS_TO_KNOW_A_LINE)
        hmput(thread->pause.sightings, line, sightings + 1);
    return sightings == SIGHTINGS_TO_KNOW_A_LINE;
}

/* A stop that meets a thread on its way into epoll_wait or the like makes that call fail, and one
 * amid a large write cuts it short. A GIL holder whose core we have is in no such call, and a
 * thread in a long stretch of work hardly ever. */
static bool is_safe_to_stop(struct pp_target *target, struct pp_thread *thread, bool first_look)
{
    bool displaced = thread->runs_python && thread->core == sched_getcpu() && !target->coarse_clock;
    if (displaced || (!thread->pause.fragile &&
                      (thread->runs_python || first_look || is_at_a_known_line(target, thread))))
        return true;
    int64_t sleeps = pp_os_thread_count_sleeps(&thread->os);
    if (sleeps != thread->pause.sleeps || sleeps < 0) {
        thread->pause.sleeps = sleeps;
        thread->pause.cpu_at_waking = thread->clock.cpu;
    }
    return thread->clock.cpu - thread->pause.cpu_at_waking >=
           (thread->pause.fragile ? LONG_STRETCH : SHORT_STRETCH);
}

static bool stop(struct pp_target *target, struct pp_thread *thread, const struct pp_moment *moment,
                 struct user_regs_struct *registers)
{
    struct pp_context *context = target->context;
    if (moment->now < thread->pause.retry_at ||
        !is_safe_to_stop(target, thread, moment->round < 0) || !is_running(target, thread))
        return false;
    enum pp_stop_result result =
        pp_stop_begin(&context->stopper, target->process->pid, &thread->os,
                      moment->round < 0 ? PATIENCE_AT_FIRST : PATIENCE, registers);
    context->quality.stops_met_tracer |= result == PP_STOP_TRACED;
    context->quality.stops_denied |= result == PP_STOP_DENIED;
    if (result == PP_STOP_TRACED || result == PP_STOP_DENIED)
        thread->pause.retry_at = moment->now + RETRY_AFTER_REFUSAL;
    return result == PP_STOPPED;
}

bool pp_pause_and_read(struct pp_target *target, struct pp_thread *thread,
                       const struct pp_moment *moment, struct pp_registers *registers)
{
    struct pp_context *context = target->context;
    struct user_regs_struct stopped;
    if (!stop(target, thread, moment, &stopped))
        return false;
    /* If it was falling asleep, it is no longer where the tick found it at work. */
    enum pp_interruption interruption = pp_interruption_of_stop(&stopped, &target->process->heap);
    if (interruption == PP_NO_CALL_INTERRUPTED) {
        *registers = pp_registers_of_stop(&stopped);
        if (context->native.wanted)
            copy_stack(target, thread, registers->values[pp_carried_registers[PP_STACK_POINTER]]);
        capture_in_place(target, thread, moment->now);
    }
    pp_stop_end(&context->stopper, thread->os.tid);

    thread->pause.sleeps++; /* The kernel counts a stop as one. */
    thread->pause.fragile |= interruption == PP_CALL_FAILS;
    context->quality.stops++;
    context->quality.failed_calls += interruption == PP_CALL_FAILS;
    return interruption == PP_NO_CALL_INTERRUPTED;
}

static uint64_t arrivals(const struct pp_target *target, struct pp_thread *thread)
{
    struct pp_os_thread_clock clock;
    return !target->coarse_clock && pp_os_thread_read_clock(&thread->os, &clock) ? clock.arrivals
                                                                                 : 0;
}

bool pp_pause_read_sleeper(struct pp_target *target, struct pp_thread *thread, int64_t now,
                           struct pp_os_thread_call *call)
{
    const struct pp_thread before = *thread;
    uint64_t arrivals_before = arrivals(target, thread);
    if (!pp_os_thread_read_call(&thread->os, call) || call->running)
        return false;
    copy_stack(target, thread, call->stack_pointer);
    capture_in_place(target, thread, now);
    struct pp_os_thread_call after;
    if (target->coarse_clock ? pp_os_thread_read_call(&thread->os, &after) && !after.running &&
                                   after.stack_pointer == call->stack_pointer &&
                                   after.program_counter == call->program_counter
                             : arrivals(target, thread) == arrivals_before)
        return true;
    thread->stack = before.stack;
    thread->runs_python = before.runs_python;
    thread->collection = before.collection;
    return false;
}

bool pp_pause_is_needed(struct pp_target *target, const struct pp_thread *thread)
{
    struct pp_guest *guest = &target->context->guest;
    return thread->runs_python && (target->coarse_clock || pp_has_lost_frames(thread) ||
                                   (thread->core != sched_getcpu() &&
                                    !pp_guest_may_visit(guest, thread->core, thread->os.tid)));
}
