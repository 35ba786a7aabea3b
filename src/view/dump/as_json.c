#include "base/containers.h"
#include "base/json.h"
#include "view/dump/dump.h"

static void describe_frame(json_object *object, const struct pp_dump_frame *frame)
{
    pp_json_add_text(object, "function", frame->function);
    pp_json_add_text(object, "file", frame->file);
    pp_json_add_integer(object, "line", frame->line);
    if (frame->source.line)
        pp_json_add_text(object, "source", frame->source.line);
    if (frame->source.changed)
        json_object_object_add(object, "source_changed", json_object_new_boolean(true));
    if (!frame->scope)
        return;
    json_object *locals = pp_json_add_array(object, "locals");
    PP_EACH (variable, frame->scope->variables) {
        json_object *entry = pp_json_append_object(locals);
        pp_json_add_text(entry, "name", variable->name);
        pp_json_add_text(entry, "value", variable->value);
        json_object_object_add(entry, "argument", json_object_new_boolean(variable->argument));
    }
}

static json_object *describe_stack(json_object *object, const struct pp_dump *dump,
                                   struct pp_dump_process *process,
                                   const struct pp_dump_thread *thread)
{
    json_object *list = pp_json_add_array(object, "frames");
    PP_AUTO(pp_drop_array) struct pp_dump_frame *frames = pp_dump_frames(dump, process, thread);
    PP_EACH (frame, frames)
        describe_frame(pp_json_append_object(list), frame);
    return list;
}

static void describe_tasks(json_object *object, const struct pp_dump *dump,
                           struct pp_dump_process *process)
{
    json_object *tasks = pp_json_add_array(object, "tasks");
    PP_EACH (task, process->tasks) {
        json_object *entry = pp_json_append_object(tasks);
        pp_json_add_integer(entry, "id", task - process->tasks);
        pp_json_add_text(entry, "name", task->thread.name);
        pp_json_add_text(entry, "state", task->thread.state);
        json_object_object_add(entry, "tid",
                               task->thread.tid ? json_object_new_int(task->thread.tid) : NULL);
        json_object_object_add(entry, "awaited_by",
                               task->waiter < 0 ? NULL : json_object_new_int64(task->waiter));
        describe_stack(entry, dump, process, &task->thread);
    }
}

static void describe_process(json_object *object, const struct pp_dump *dump,
                             struct pp_dump_process *process)
{
    pp_json_add_integer(object, "pid", process->pid);
    pp_json_add_integer(object, "parent", process->parent);
    pp_json_add_text(object, "python", process->python);
    json_object_object_add(object, "stopped", json_object_new_boolean(process->stopped));
    json_object *threads = pp_json_add_array(object, "threads");
    json_object *frames = NULL;
    PP_EACH (thread, process->threads) {
        json_object *entry = pp_json_append_object(threads);
        pp_json_add_integer(entry, "tid", thread->tid);
        pp_json_add_text(entry, "name", thread->name);
        pp_json_add_text(entry, "state", thread->state);
        json_object_object_add(entry, "holds_gil", json_object_new_boolean(thread->holds_gil));
        /* A pool's threads are mostly all in the same place. */
        if (frames && thread->stack == thread[-1].stack && !dump->with_locals)
            json_object_object_add(entry, "frames", json_object_get(frames));
        else
            frames = describe_stack(entry, dump, process, thread);
    }
    if (dump->with_tasks)
        describe_tasks(object, dump, process);
}

void pp_dump_print_json(FILE *out, const struct pp_dump *dump)
{
    json_object *document = json_object_new_object();
    json_object *processes = pp_json_add_array(document, "processes");
    PP_EACH (process, dump->processes)
        describe_process(pp_json_append_object(processes), dump, process);
    pp_json_finish(out, document);
}
