#include "profile/dump.h"

#include "base/containers.h"

struct pp_dump_frame *pp_dump_frames(const struct pp_dump *dump, struct pp_dump_process *process,
                                     const struct pp_dump_thread *thread)
{
    const struct pp_profile *profile = dump->profile;
    struct pp_dump_frame *frames = NULL;
    ptrdiff_t next_scope = 0;
    for (pp_id stack = thread->stack; stack; stack = profile->stacks[stack].key.callers) {
        const pp_id id = profile->stacks[stack].key.location;
        const struct pp_location *location = &profile->locations[id].key;
        const struct pp_function *function = &profile->functions[location->function].key;
        struct pp_dump_frame frame = {.function = pp_profile_text(profile, function->name),
                                      .file = pp_profile_text(profile, function->file),
                                      .line = location->line,
                                      .source = hmget(process->sources, id),
                                      .location = id};
        if (next_scope < arrlen(thread->scopes) && thread->scopes[next_scope].location == id)
            frame.scope = &thread->scopes[next_scope++];
        arrput(frames, frame);
    }
    return frames;
}

static void free_thread(struct pp_dump_thread *thread)
{
    PP_EACH (scope, thread->scopes) {
        PP_EACH (variable, scope->variables) {
            free(variable->name);
            free(variable->value);
        }
        arrfree(scope->variables);
    }
    arrfree(thread->scopes);
    free(thread->name);
}

void pp_dump_drop(struct pp_dump *dump)
{
    PP_EACH (process, dump->processes) {
        PP_EACH (thread, process->threads)
            free_thread(thread);
        arrfree(process->threads);
        PP_EACH (task, process->tasks)
            free_thread(&task->thread);
        arrfree(process->tasks);
        for (ptrdiff_t i = 0; i < hmlen(process->sources); i++)
            free(process->sources[i].value.line);
        hmfree(process->sources);
    }
    PP_EACH (note, dump->notes)
        free(*note);
    arrfree(dump->processes);
    arrfree(dump->notes);
    pp_profile_drop(&dump->profile);
}
