#include "sampler/target.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "sampler/native.h"
#include "sampler/roster.h"
#include "sampler/tasks/tasks.h"
#include "sampler/tick.h"

static size_t gather_politely(void *context, const struct pp_range *ranges, size_t count,
                              void *into)
{
    struct pp_target *target = context;
    const struct pp_memory *heap = &target->process->heap;
    pp_guest_mind_the_time(&target->context->guest);
    return heap->gather(heap->context, ranges, count, into);
}

/* Some kernels lack these files, and across user ids their modes can keep us out. */
static void probe_kernel(struct pp_target *target)
{
    struct pp_context *context = target->context;
    struct pp_os_thread os = pp_os_thread_of(target->process->directory, target->process->pid);
    struct pp_os_thread_clock clock;
    struct pp_os_thread_call call;
    /* Some kernels give zeroes, as does a thread that has yet to run; our own has run. */
    target->coarse_clock = !pp_os_thread_read_clock(&os, &clock) ||
                           !pp_os_thread_read_clock(&context->self, &clock) || !clock.arrivals;
    target->calls_withheld = !pp_os_thread_read_call(&os, &call);
    pp_os_thread_inner_id(&os, &target->nested);
    pp_os_thread_close(&os, 0);
    if ((target->coarse_clock || target->calls_withheld) &&
        !pp_process_is_same_program(target->process))
        return; /* That says nothing about the kernel. */

    cpu_set_t its_cores, shared;
    if (!sched_getaffinity(target->process->pid, sizeof its_cores, &its_cores)) {
        CPU_AND(&shared, &its_cores, &context->guest.allowed);
        context->quality.cores_out_of_reach |= !CPU_EQUAL(&shared, &its_cores);
    }
    context->quality.cores_out_of_reach |= target->coarse_clock;
    context->quality.coarse_cpu_clock |= target->coarse_clock;
    context->quality.states_withheld |= target->calls_withheld && !target->coarse_clock;
}

struct pp_target *pp_target_open(struct pp_context *context, pid_t pid,
                                 const struct pp_target *parent, int64_t cpu_at_start,
                                 struct pp_error *error)
{
    struct pp_process *process = pp_process_open(pid, error);
    if (!process)
        return NULL;
    struct pp_target *target = pp_alloc(sizeof *target);
    *target = (struct pp_target){
        .context = context,
        .process = process,
        .polite_heap = {gather_politely, target},
        .codes = {.runtime = &target->runtime, .sources = context->sources, .process = process},
        .account.pid = process->pid,
        .home = PP_NO_CORE,
        .moving = 0.15,
    };
    bool inherits = parent && pp_runtime_inherit(process, &parent->runtime, &target->runtime);
    if ((!inherits && !pp_runtime_find(process, &target->runtime, error)) ||
        (clock_getcpuclockid(process->pid, &target->cpu_clock) &&
         !pp_fail(error, PP_ERROR_GONE, "process %d has exited", pid))) {
        pp_process_close(process);
        free(target);
        return NULL;
    }
    target->runtime.heap = &target->polite_heap;
    if (!context->quality.processes++) {
        memcpy(context->quality.python, target->runtime.version, sizeof context->quality.python);
        context->ledger.profile->program =
            pp_profile_string(context->ledger.profile, target->runtime.path);
    }
    probe_kernel(target);
    target->tasks = context->with_tasks ? pp_tasks_open(target) : NULL;
    target->sees_births = cpu_at_start >= 0;
    pp_tick_first(target, cpu_at_start);
    target->sees_births = true;
    return target;
}

void pp_target_settle(struct pp_target *target, int64_t time)
{
    struct pp_ledger *ledger = &target->context->ledger;
    if (target->tasks)
        pp_tasks_settle(target->tasks, time);
    for (ptrdiff_t i = 0; i < hmlen(target->threads); i++) {
        struct pp_thread *thread = target->threads[i].value;
        pp_account_settle_thread(ledger, &target->account, &thread->account, time, thread->os.tid,
                                 thread->name ? thread->name : "", PP_THREAD_LIVES);
    }
    pp_account_settle_process(ledger, &target->account, target->known_cpu - target->cpu_at_start,
                              PP_THREAD_LIVES);
}

int64_t pp_target_close(struct pp_target *target, int64_t time)
{
    enum pp_settlement settlement = target->gone ? PP_PROCESS_ENDED : PP_THREAD_LIVES;
    int64_t process_cpu = pp_clock(target->cpu_clock);
    if (faccessat(target->process->directory, "stat", F_OK, 0))
        process_cpu = -1; /* It has been reaped, and the clock with its id may be another's. */
    pp_tick_last(target, process_cpu, time);
    process_cpu = MAX(process_cpu, target->known_cpu);
    if (target->tasks)
        pp_tasks_close(target->tasks, time);
    while (hmlen(target->threads)) {
        struct pp_thread *thread = target->threads[hmlen(target->threads) - 1].value;
        thread->name_due = 0;
        if (!target->gone && !thread->ended && thread->hot)
            pp_roster_update_name(target, thread, time);
        pp_roster_drop_thread(target, thread, time, settlement);
    }
    pp_account_settle_process(&target->context->ledger, &target->account,
                              process_cpu - target->cpu_at_start, settlement);
    pp_roster_free(target);
    pp_native_close_target(target);
    pp_code_cache_clear(&target->codes);
    pp_process_close(target->process);
    free(target);
    return process_cpu;
}
