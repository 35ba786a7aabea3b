#include "python/tasks/tasks.h"

#include <inttypes.h>

#include "base/containers.h"
#include "proc/ration.h"
#include "python/objects.h"
#include "python/tasks/waiter.h"

/* For classes and attributes: a thousand for each of the tasks that can wait. */
enum { MAX_LOOKUP_READS = 1000 * PP_MAX_WAITING_TASKS };

static enum pp_awaits add_part(struct pp_async_reader *reader, uint64_t task, uint64_t coroutine,
                               struct pp_task_reading *reading)
{
    struct pp_task_part part = {task, arrlenu(reading->frames), 0};
    enum pp_awaits awaits = pp_follow_awaits(reader, coroutine, &reading->frames);
    part.end_frame = arrlenu(reading->frames);
    arrput(reading->parts, part);
    return awaits;
}

static enum pp_task_status read_own_part(struct pp_async_reader *reader, uint64_t task,
                                         struct pp_task_reading *reading)
{
    enum pp_async_kind kind = pp_async_kind(reader, task);
    if (!pp_kind_is_task(kind) || pp_future_is_done(reader, task, kind) ||
        pp_task_is_of_dead_loop(reader, task))
        return PP_TASK_DONE;
    reading->coroutine = pp_task_field(reader, task, kind, PP_TASK_COROUTINE);
    reading->name = pp_task_field(reader, task, kind, PP_TASK_NAME);
    uint64_t waiter = pp_task_field(reader, task, kind, PP_TASK_WAITER);
    if (!reading->coroutine || !reading->name)
        return PP_TASK_DONE;
    switch (add_part(reader, task, reading->coroutine, reading)) {
    case PP_AWAITS_FINISHED:
        return PP_TASK_DONE;
    case PP_AWAITS_TORN:
        return PP_TASK_TORN;
    case PP_AWAITS_RUNNING:
        return PP_TASK_RUNNING;
    default:
        kind = pp_async_kind(reader, waiter);
        if (pp_kind_is_future(kind))
            return pp_future_is_done(reader, waiter, kind) ? PP_TASK_READY : PP_TASK_WAITING;
        /* A future of a class that we do not know, or None. */
        char type[16];
        return waiter &&
                       pp_read_type_name(&reader->runtime, pp_type_of(&reader->runtime, waiter),
                                         type, sizeof type) &&
                       strcmp(type, "NoneType") != 0
                   ? PP_TASK_WAITING
                   : PP_TASK_READY;
    }
}

static bool has_part(const struct pp_task_reading *reading, uint64_t task)
{
    PP_EACH (part, reading->parts)
        if (part->task == task)
            return true;
    return false;
}

static void add_waiters(struct pp_async_reader *reader, uint64_t helpers, uint64_t task,
                        struct pp_task_reading *reading)
{
    while (reading->status < PP_TASK_DONE) {
        task = pp_task_waiter(reader, helpers, task);
        if (!task || has_part(reading, task)) /* Tasks can wait for each other for ever. */
            break;
        if (arrlen(reading->parts) > PP_MAX_WAITING_TASKS) {
            reading->truncated = true;
            break;
        }
        uint64_t coroutine =
            pp_task_field(reader, task, pp_async_kind(reader, task), PP_TASK_COROUTINE);
        enum pp_awaits awaits = add_part(reader, task, coroutine, reading);
        if (awaits != PP_AWAITS_SUSPENDED && awaits != PP_AWAITS_FOREIGN)
            reading->status = PP_TASK_TORN;
    }
}

void pp_read_task(struct pp_async_reader *reader, uint64_t helpers, uint64_t task,
                  struct pp_task_reading *reading)
{
    pp_evidence_clear(&reader->evidence);
    PP_CLEAR(reading->parts);
    PP_CLEAR(reading->frames);
    reading->truncated = false;
    struct pp_ration ration = {reader->runtime.heap, MAX_LOOKUP_READS};
    const struct pp_memory rationed = pp_rationed(&ration);
    reader->runtime.heap = &rationed;
    reading->status = read_own_part(reader, task, reading);
    add_waiters(reader, helpers, task, reading);
    reader->runtime.heap = ration.source;
    if (!ration.reads_left) {
        reading->status = PP_TASK_TORN;
        hmfree(reader->kinds); /* The last ones were judged unseen. */
    }
}

bool pp_read_task_name(const struct pp_runtime *runtime, uint64_t name,
                       char text[PP_TASK_NAME_SIZE])
{
    int64_t number; /* From 3.12, a task has only its number until someone asks for its name. */
    return pp_read_str(runtime, name, text, PP_TASK_NAME_SIZE) ||
           (pp_read_int(runtime, name, &number) &&
            snprintf(text, PP_TASK_NAME_SIZE, "Task-%" PRId64, number) > 0);
}

void pp_task_reading_free(struct pp_task_reading *reading)
{
    arrfree(reading->parts);
    arrfree(reading->frames);
}
