#include "sampler/tasks/census.h"

#include "base/clock.h"
#include "base/containers.h"
#include "sampler/stacks.h"

#define IMPORT_CHECK_INTERVAL (20 * PP_MILLISECOND)

/* NULL past the limit. The pointer lasts until the next call. */
static struct pp_watched_task *watch(struct pp_tasks *tasks, uint64_t address, uint64_t helpers)
{
    struct pp_context *context = tasks->target->context;
    struct pp_watched_task *known = hmgetp_null(tasks->watched, address);
    if (known)
        return known;
    if (hmlen(tasks->watched) == PP_MAX_TASKS) {
        context->quality.too_many_tasks = true;
        return NULL;
    }
    /* Should its window close before its first look, its time is not dropped. */
    struct pp_task_place unread = {
        pp_stack_with_marker(context->ledger.profile, 0, PP_MARKER_UNREADABLE), PP_STATE_UNKNOWN};
    int64_t since = tasks->previous_lap_start > context->ledger.window_start
                        ? tasks->previous_lap_start
                        : context->ledger.window_start;
    struct pp_watched_task task = {
        .key = address, .helpers = helpers, .account = {.place = unread, .since = since}};
    hmputs(tasks->watched, task);
    return hmgetp(tasks->watched, address);
}

static void heat(struct pp_tasks *tasks, struct pp_watched_task *task)
{
    if (!task->hot)
        arrput(tasks->hot.queue, task->key);
    task->hot = true;
}

static void apply_changes(struct pp_tasks *tasks, uint64_t helpers)
{
    PP_EACH (address, tasks->changes.added) {
        struct pp_watched_task *task = watch(tasks, *address, helpers);
        /* One that a resize has merely moved is left in peace. */
        if (task && (!task->listings++ || !task->digest || !task->account.place.stack))
            heat(tasks, task);
    }
    PP_EACH (address, tasks->changes.removed) {
        struct pp_watched_task *task = hmgetp_null(tasks->watched, *address);
        if (task && task->listings && !--task->listings) {
            task->vanished = true;
            heat(tasks, task);
        }
    }
    PP_CLEAR(tasks->changes.added);
    PP_CLEAR(tasks->changes.removed);
}

void pp_task_census_from(struct pp_tasks *tasks, uint64_t task, uint64_t helpers)
{
    struct pp_async_reader *reader = &tasks->reader;
    int32_t node = reader->runtime.layout.task.node;
    for (int i = 0; pp_has(node) && i < PP_MAX_TASKS; i++) {
        uint64_t address = pp_task_before(&reader->runtime, task + (uint64_t)node);
        struct pp_watched_task *older = hmgetp_null(tasks->watched, address);
        pp_evidence_clear(&reader->evidence);
        if ((older && older->newer == task) || pp_async_kind(reader, address) != PP_KIND_C_TASK ||
            pp_task_is_of_dead_loop(reader, address) || !(older = watch(tasks, address, helpers)))
            return;
        older->newer = task;
        heat(tasks, older);
        task = address;
    }
}

static void search_list(struct pp_tasks *tasks, uint64_t head, uint64_t helpers)
{
    ptrdiff_t first = arrlen(tasks->hot.queue);
    pp_task_census_from(tasks, head - (uint64_t)tasks->reader.runtime.layout.task.node, helpers);
    /* The newest are the likeliest to be gone soon, so they get their look first. */
    PP_REVERSE(tasks->hot.queue, first);
}

static void search_lists(struct pp_tasks *tasks, struct pp_task_source *source, bool everywhere)
{
    const struct pp_runtime *runtime = &tasks->reader.runtime;
    struct pp_task_registry *registry = &source->registry;
    struct pp_target *target = tasks->target;
    /* A fork ends all other threads, and leaves dead copies of their tasks in this list. */
    if (everywhere && !target->process->forked)
        pp_task_orphans_locate(registry, runtime, source->interpreter);
    if (registry->orphans)
        search_list(tasks, registry->orphans, registry->helpers);
    for (ptrdiff_t i = 0; i < hmlen(target->states); i++) {
        const struct pp_watched_state *state = target->states[i].value;
        if (state->interpreter->python.address != source->interpreter ||
            (!everywhere && state->thread &&
             state->thread->clock_time < tasks->previous_lap_start) ||
            !(registry->list_head || pp_task_list_locate(registry, runtime, state->address)))
            continue;
        search_list(tasks, state->address + (uint64_t)registry->list_head, registry->helpers);
    }
}

static void search(struct pp_tasks *tasks, struct pp_task_source *source, int64_t now)
{
    struct pp_task_registry *registry = &source->registry;
    const struct pp_runtime *runtime = &tasks->target->runtime;
    bool first = !registry->helpers;
    /* A target that has gone to sleep gets no further lap. */
    if (now >= source->locate_due || (first && pp_target_is_idle(tasks->target))) {
        bool imported = pp_task_registry_locate(registry, runtime, source->interpreter);
        source->locate_due = now + (imported && !first ? PP_SECOND : IMPORT_CHECK_INTERVAL);
    }
    if (!registry->helpers)
        return;
    if (!pp_task_set_update(&registry->scheduled, runtime, &tasks->changes) ||
        !pp_task_set_update(&registry->eager, runtime, &tasks->changes))
        tasks->target->context->quality.too_many_tasks = true;
    apply_changes(tasks, registry->helpers);
    if (pp_has(runtime->layout.task.node))
        search_lists(tasks, source, first);
}

static bool is_of(const struct pp_task_source *source, const struct pp_interpreter *interpreter)
{
    return source->interpreter == interpreter->address && source->id == interpreter->id;
}

static void drop_ended_sources(struct pp_tasks *tasks)
{
    for (ptrdiff_t i = arrlen(tasks->sources); i--;) {
        struct pp_task_source *source = &tasks->sources[i];
        bool lives = false;
        PP_EACH (interpreter, tasks->target->interpreters)
            lives |= is_of(source, &(*interpreter)->python);
        if (lives)
            continue;
        pp_task_registry_close(&source->registry, &tasks->changes);
        apply_changes(tasks, 0);
        arrdelswap(tasks->sources, i);
    }
}

void pp_task_census(struct pp_tasks *tasks, int64_t now)
{
    drop_ended_sources(tasks);
    PP_EACH (watched, tasks->target->interpreters) {
        const struct pp_interpreter *interpreter = &(*watched)->python;
        ptrdiff_t i = 0;
        while (i < arrlen(tasks->sources) && !is_of(&tasks->sources[i], interpreter))
            i++;
        if (i == arrlen(tasks->sources))
            arrput(tasks->sources, ((struct pp_task_source){.interpreter = interpreter->address,
                                                            .id = interpreter->id}));
        search(tasks, &tasks->sources[i], now);
    }
}
