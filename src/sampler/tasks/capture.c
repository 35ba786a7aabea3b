#include "sampler/tasks/capture.h"

#include <sys/param.h>

#include "base/containers.h"
#include "proc/page_cache.h"
#include "sampler/stacks.h"
#include "sampler/tasks/fork.h"

enum { ATTEMPTS = 4, MAX_EAGER_CANDIDATES = 20000 };

/* The frames of a running task that two walks of its thread agree on. */
struct running_part {
    size_t first, end;
    bool whole;
    pid_t tid;
};

static bool walk_thread(struct pp_tasks *tasks, const struct pp_watched_state *state, int64_t now)
{
    struct pp_target *target = tasks->target;
    struct pp_walker *walker = &target->context->walker;
    pp_snapshot_take(&walker->snapshot, &target->process->stacks, tasks->running_plan, NULL, 0);
    enum pp_walk_result result =
        pp_walk(walker, &target->codes, state->address, state->id, now, &tasks->running);
    pp_snapshot_replan(&walker->snapshot, &tasks->running_plan);
    return result == PP_WALK_WHOLE || result == PP_WALK_REPAIRED;
}

/* An await enters no new eval loop, so few coroutines but a task's first come after an entry. */
static uint64_t coroutine_entered_at(struct pp_async_reader *reader, const struct pp_frame *frame)
{
    if (frame->raw.owner != PP_OWNER_GENERATOR || frame[-1].raw.owner != PP_OWNER_ENTRY)
        return 0;
    uint64_t generator = frame->raw.address - (uint64_t)reader->runtime.layout.generator.frame;
    return pp_async_kind(reader, generator) == PP_KIND_COROUTINE ? generator : 0;
}

/* A task that runs is hot. */
static bool belongs_to_a_task(struct pp_tasks *tasks, uint64_t coroutine, int *tries_left)
{
    for (ptrdiff_t i = hmlen(tasks->watched); i-- && *tries_left;) {
        if (!tasks->watched[i].hot)
            continue;
        --*tries_left;
        if (pp_task_peek(&tasks->reader, tasks->watched[i].key, PP_TASK_COROUTINE) == coroutine)
            return true;
    }
    return false;
}

/* An eager task takes its first step on top of the task that creates it. */
static void end_at_eager_task(struct pp_tasks *tasks, struct running_part *part)
{
    int tries_left = MAX_EAGER_CANDIDATES;
    for (size_t i = part->first + 1; i < part->end; i++) {
        uint64_t coroutine = coroutine_entered_at(&tasks->reader, &tasks->running.items[i]);
        if (coroutine && belongs_to_a_task(tasks, coroutine, &tries_left)) {
            part->end = i;
            part->whole = true;
        }
    }
}

static bool find_running_part(struct pp_tasks *tasks, int64_t now, struct running_part *part)
{
    const struct pp_task_reading *reading = &tasks->reading;
    const struct pp_frames *frames = &tasks->running;
    uint64_t address = pp_coroutine_thread(&tasks->reader.runtime, reading->coroutine);
    const struct pp_watched_state *state = hmget(tasks->target->states, address);
    if (!state || !walk_thread(tasks, state, now))
        return false;
    size_t length = arrlenu(frames->items);
    if (!walk_thread(tasks, state, now))
        return false;
    *part =
        (struct running_part){.end = frames->kept,
                              .whole = frames->kept == length && length == arrlenu(frames->items),
                              .tid = state->thread ? state->thread->os.tid : 0};
    for (; part->first < part->end; part->first++) {
        const struct pp_raw_frame *frame = &frames->items[part->first].raw;
        if (frame->address == reading->frames->address && frame->code == reading->frames->code)
            return true;
    }
    return false;
}

/* A stack that is being built. */
struct chain {
    struct pp_target *target;
    pp_id stack;
    bool full;
};

static void push(struct chain *chain, const struct pp_frame *frame)
{
    chain->full = chain->full || !pp_stack_push_frame(&chain->target->context->ledger,
                                                      &chain->target->codes, &chain->stack, frame);
}

static void push_marker(struct chain *chain, const char *marker)
{
    if (!chain->full)
        chain->stack =
            pp_stack_with_marker(chain->target->context->ledger.profile, chain->stack, marker);
}

/* Fails if a frame makes no sense. */
static bool push_suspended(struct chain *chain, const struct pp_task_reading *reading, size_t index,
                           int64_t now)
{
    const struct pp_task_part *part = &reading->parts[index];
    if (part->first_frame == part->end_frame)
        push_marker(chain, PP_MARKER_NO_PYTHON);
    for (size_t i = part->first_frame; i < part->end_frame; i++) {
        struct pp_frame frame = {.raw = reading->frames[i]};
        if (!pp_frame_resolve(&chain->target->codes, now, &frame))
            return false;
        push(chain, &frame);
    }
    return true;
}

static bool build_stacks(struct pp_tasks *tasks, bool joined, const struct running_part *running,
                         int64_t now, struct pp_task_sighting *sighting)
{
    const struct pp_task_reading *reading = &tasks->reading;
    struct chain chain = {.target = tasks->target};
    if (joined && reading->truncated)
        push_marker(&chain, PP_MARKER_TRUNCATED);
    for (size_t i = joined ? arrlenu(reading->parts) : MIN(arrlenu(reading->parts), 2); --i;)
        if (!push_suspended(&chain, reading, i, now))
            return false;
    sighting->waiter = arrlen(reading->parts) > 1 ? reading->parts[1].task : 0;
    sighting->waiter_stack = chain.stack;
    if (!joined)
        chain.stack = 0;
    if (reading->status != PP_TASK_RUNNING) {
        if (!push_suspended(&chain, reading, 0, now))
            return false;
    } else {
        if (tasks->running.epoch != tasks->target->codes.epoch)
            return false;
        for (size_t i = running->first; i < running->end; i++)
            push(&chain, &tasks->running.items[i]);
        if (!running->whole)
            push_marker(&chain, PP_MARKER_UNREADABLE);
    }
    sighting->place.stack = chain.stack;
    return chain.stack;
}

static bool attempt(struct pp_tasks *tasks, const struct pp_watched_task *task, bool joined,
                    int64_t now, struct pp_task_sighting *sighting)
{
    static const enum pp_state STATES[] = {[PP_TASK_RUNNING] = PP_STATE_RUNNING,
                                           [PP_TASK_READY] = PP_STATE_RUNNABLE,
                                           [PP_TASK_WAITING] = PP_STATE_BLOCKED};
    struct pp_async_reader *reader = &tasks->reader;
    const struct pp_task_reading *reading = &tasks->reading;
    pp_read_task(reader, task->helpers, task->key, &tasks->reading);
    bool done = reading->status == PP_TASK_DONE, runs = reading->status == PP_TASK_RUNNING;
    *sighting =
        (struct pp_task_sighting){.digest = runs ? 0 : pp_evidence_digest(&reader->evidence)};
    if (reading->status == PP_TASK_TORN ||
        (!done && !pp_read_task_name(&reader->runtime, reading->name, sighting->name)))
        return false;
    bool same_name = !strcmp(sighting->name, task->account.name ? task->account.name : "");
    if (!runs && same_name && sighting->digest == task->digest) {
        sighting->place = task->account.place;
        return true;
    }

    /* The cached page of a new name may be from before that name was. */
    if (!done && !same_name &&
        !pp_read_task_name(&tasks->target->runtime, reading->name, sighting->name))
        return false;
    struct running_part running = {0};
    if ((runs && !find_running_part(tasks, now, &running)) ||
        !pp_evidence_holds(&reader->evidence, &tasks->target->process->stacks))
        return false;
    if (done)
        return true;
    if (runs) {
        if (tasks->running.epoch != tasks->target->codes.epoch)
            return false;
        if (pp_task_drop_if_forked(tasks, task->key, tasks->running.items + running.first,
                                   running.end - running.first))
            return true;
        end_at_eager_task(tasks, &running);
    }
    sighting->place.state = STATES[reading->status];
    sighting->tid = running.tid;
    return build_stacks(tasks, joined, &running, now, sighting);
}

struct pp_task_sighting pp_task_capture(struct pp_tasks *tasks, const struct pp_watched_task *task,
                                        bool joined, int64_t now)
{
    struct pp_task_sighting sighting;
    for (int i = 0; i < ATTEMPTS; i++) {
        if (attempt(tasks, task, joined, now, &sighting))
            return sighting;
        pp_page_cache_forget(tasks->pages);
    }
    struct pp_profile *profile = tasks->target->context->ledger.profile;
    return (struct pp_task_sighting){
        .place = {pp_stack_with_marker(profile, 0, PP_MARKER_UNREADABLE), PP_STATE_UNKNOWN}};
}
