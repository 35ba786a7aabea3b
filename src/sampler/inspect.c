#include "sampler/inspect.h"

#include "base/clock.h"
#include "base/containers.h"
#include "base/quantity.h"
#include "base/text.h"
#include "proc/target_file.h"
#include "python/locals.h"
#include "python/source.h"
#include "sampler/context.h"
#include "sampler/scout.h"
#include "sampler/tasks/dump.h"

/* A bound on the time, and so on the memory, that a target can make its variables take. */
#define TIME_FOR_LOCALS (3 * PP_SECOND)

struct inspection {
    struct pp_dump *dump;
    struct pp_target **targets; /* One for each of the dump's processes. */
    int64_t time_in_locals;
    struct pp_sources sources;
    char *view; /* Of the processes for which those were read. */
};

static struct pp_dump_process *process_of(struct inspection *inspection, struct pp_target *target)
{
    if (!arrlen(inspection->targets) || arrlast(inspection->targets) != target) {
        struct pp_dump_process process = {.pid = target->process->pid};
        snprintf(process.python, sizeof process.python, "%s", target->runtime.version);
        arrput(inspection->targets, target);
        arrput(inspection->dump->processes, process);
    }
    return &arrlast(inspection->dump->processes);
}

static struct pp_dump_scope read_scope(struct inspection *inspection,
                                       struct pp_locals_reader *reader, size_t depth)
{
    const int64_t start = pp_now();
    struct pp_dump_scope scope = {
        inspection->dump->profile->stacks[reader->frames[depth].note].key.location, NULL};
    PP_AUTO(pp_drop_array) struct pp_local *locals = pp_locals_read(reader, depth);
    PP_EACH (local, locals)
        arrput(scope.variables,
               ((struct pp_dump_variable){local->name, local->value, local->argument}));
    inspection->time_in_locals += pp_now() - start;
    return scope;
}

/* A stack that lost frames has only its root end, under a marker. */
static size_t frames_shown(const struct pp_profile *profile, const struct pp_thread *thread,
                           const struct pp_frames *frames)
{
    size_t count = frames->noted;
    while (pp_has_lost_frames(thread) && count &&
           frames->items[count - 1].note != profile->stacks[thread->stack].key.callers)
        count--;
    return count;
}

/* Innermost first, since those frames are the first to go. */
static struct pp_dump_scope *read_scopes(struct inspection *inspection,
                                         const struct pp_target *target,
                                         const struct pp_thread *thread)
{
    struct pp_dump_scope *scopes = NULL;
    for (ptrdiff_t i = arrlen(thread->states); i--;) {
        const struct pp_frames *frames = &thread->states[i]->frames;
        const size_t count = frames_shown(inspection->dump->profile, thread, frames);
        PP_AUTO(pp_locals_close) struct pp_locals_reader reader;
        pp_locals_open(&reader, &target->runtime, thread->states[i]->address, frames->items, count);
        reader.running = thread->account.current.key.state < PP_STATE_BLOCKED;
        for (size_t depth = count; depth-- && inspection->time_in_locals < TIME_FOR_LOCALS;)
            if (frames->items[depth].code)
                arrput(scopes, read_scope(inspection, &reader, depth));
    }
    return scopes;
}

static void add_thread(void *listener, struct pp_target *target, struct pp_thread *thread)
{
    struct inspection *inspection = listener;
    const struct pp_row_key *seen = &thread->account.current.key;
    if (!seen->stack || (seen->state == PP_STATE_UNKNOWN &&
                         !pp_os_thread_exists(target->process->pid, thread->os.tid)))
        return;
    struct pp_dump_thread entry = {
        .tid = thread->os.tid,
        .name = pp_strdup(thread->name ? thread->name : ""),
        .state = pp_state_name(seen->state),
        .holds_gil = thread->runs_python && target->gil.enabled,
        .stack = seen->stack,
        .scopes = inspection->dump->with_locals ? read_scopes(inspection, target, thread) : NULL,
    };
    struct pp_dump_process *process = process_of(inspection, target);
    arrput(process->threads, entry);
    /* There is no next tick to wait for, so each running thread may have its visit. */
    target->hops_left += !target->hops_left;
}

static void add_sources_of(const struct pp_dump *dump, struct pp_dump_process *process,
                           const struct pp_dump_thread *thread, struct pp_sources *sources,
                           int64_t started)
{
    PP_AUTO(pp_drop_array) struct pp_dump_frame *frames = pp_dump_frames(dump, process, thread);
    PP_EACH (frame, frames) {
        if (hmgeti(process->sources, frame->location) >= 0)
            continue;
        bool is_native = dump->profile->locations[frame->location].key.mapping;
        char *line = is_native ? NULL : pp_source_line(sources, frame->file, frame->line);
        struct pp_dump_source source = {line, line && pp_source_changed_at(sources, frame->file) >
                                                          started};
        hmput(process->sources, frame->location, source);
    }
}

static void add_sources(struct inspection *inspection, struct pp_dump_process *process,
                        const struct pp_process *live, const struct pp_stat *stat)
{
    const struct pp_dump *dump = inspection->dump;
    struct pp_sources *sources = &inspection->sources;
    /* A server's workers all run the same files. */
    char *view = arrlen(dump->processes) > 1 ? pp_target_file_view(live) : NULL;
    if (!view || !inspection->view || strcmp(view, inspection->view) != 0) {
        pp_sources_drop(sources);
        *sources = (struct pp_sources){0};
    }
    free(inspection->view);
    inspection->view = view;
    sources->process = live;

    /* The kernel rounds the start down. */
    const int64_t started =
        pp_clock(CLOCK_REALTIME) - pp_clock(CLOCK_BOOTTIME) + stat->started + 10 * PP_MILLISECOND;
    PP_EACH (thread, process->threads)
        if (thread == process->threads || thread->stack != thread[-1].stack)
            add_sources_of(dump, process, thread, sources, started);
    PP_EACH (task, process->tasks)
        add_sources_of(dump, process, &task->thread, sources, started);
}

static int main_thread_first(const void *left, const void *right, void *pid)
{
    const struct pp_dump_thread *a = left, *b = right;
    return (a->tid == *(pid_t *)pid ? 0 : a->tid) - (b->tid == *(pid_t *)pid ? 0 : b->tid);
}

static void complete(struct inspection *inspection, const struct pp_scout *scout)
{
    struct pp_dump *dump = inspection->dump;
    for (ptrdiff_t i = 0; i < arrlen(inspection->targets); i++) {
        struct pp_dump_process *process = &dump->processes[i];
        struct pp_stat stat = {0};
        if (pp_census_stat(&scout->census, process->pid, &stat)) {
            process->parent = stat.parent;
            process->stopped = stat.state == 'T' || stat.state == 't';
        }
        qsort_r(process->threads, arrlenu(process->threads), sizeof *process->threads,
                main_thread_first, &process->pid);
        process->tasks = dump->with_tasks ? pp_task_dump(inspection->targets[i]) : NULL;
        add_sources(inspection, process, inspection->targets[i]->process, &stat);
    }
    if (inspection->time_in_locals >= TIME_FOR_LOCALS)
        arrput(dump->notes, pp_format("some frames lack their variables, as reading them all would "
                                      "take over %s. Try one process, with --no-subprocesses",
                                      pp_time_text(TIME_FOR_LOCALS).text));
    if (scout->context->quality.unreachable_ticks)
        arrput(dump->notes,
               pp_strdup("a thread lost frames, as it runs on a core that pyprof could not reach. "
                         "Let pyprof run on the target's cores, or use --pause"));
    const char *stop_refusal = pp_quality_stop_refusal(&scout->context->quality);
    if (stop_refusal)
        arrput(dump->notes, pp_strdup(stop_refusal));
    if (scout->context->quality.too_many_tasks)
        arrput(dump->notes, pp_strdup("some asyncio tasks are missing, as there are too many"));
    if (*scout->context->quality.left_out)
        arrput(dump->notes,
               pp_format("not every process is shown: %s", scout->context->quality.left_out));
}

bool pp_inspect(const struct pp_sampler_options *options, bool with_locals, struct pp_dump *dump,
                struct pp_error *error)
{
    *dump = (struct pp_dump){.profile = pp_profile_new_recording(PP_SECOND, false),
                             .with_locals = with_locals,
                             .with_tasks = options->tasks};
    struct inspection inspection = {.dump = dump};
    struct pp_context context = {
        .ledger = {.profile = dump->profile, .period = PP_SECOND, .window_start = pp_now()},
        .on_first_reading = add_thread,
        .listener = &inspection,
        .timeless = true,
    };
    pp_context_begin(&context, options);
    struct pp_sampler_options now = *options;
    now.launched = now.waits = false;
    struct pp_scout scout;
    bool found = pp_scout_start(&scout, &context, &now, error);
    pp_guest_give_back(&context.guest);
    if (found && !arrlen(dump->processes))
        found = pp_fail(error, PP_ERROR_GONE, "the process exited while it was being read");
    if (found)
        complete(&inspection, &scout);

    pp_scout_finish(&scout, pp_now());
    pp_context_end(&context);
    arrfree(inspection.targets);
    pp_sources_drop(&inspection.sources);
    free(inspection.view);
    return found;
}
