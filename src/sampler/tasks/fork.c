#include "sampler/tasks/fork.h"

#include "base/clock.h"
#include "base/containers.h"
#include "sampler/tasks/tasks.h"

enum { MAX_DEAD_LOOPS = 16 }; /* One for each generation of workers. */

static bool begins_worker(const struct pp_code *code)
{
    return code && strstr(code->filename, "multiprocessing/process.py") &&
           (!strcmp(code->name, "_bootstrap") || !strcmp(code->name, "BaseProcess._bootstrap"));
}

static void drop_loop(struct pp_tasks *tasks, uint64_t loop)
{
    arrput(tasks->reader.dead_loops, loop);
    int64_t start = pp_now();
    for (ptrdiff_t i = 0; i < hmlen(tasks->watched) && pp_tasks_may_go_on(tasks, start); i++)
        if (pp_task_is_of_dead_loop(&tasks->reader, tasks->watched[i].key))
            pp_task_account_void(&tasks->watched[i].account);
}

bool pp_task_drop_if_forked(struct pp_tasks *tasks, uint64_t task, const struct pp_frame *frames,
                            size_t count)
{
    if (!tasks->target->process->forked || arrlen(tasks->reader.dead_loops) == MAX_DEAD_LOOPS)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!begins_worker(frames[i].code))
            continue;
        uint64_t loop = pp_task_peek(&tasks->reader, task, PP_TASK_LOOP);
        if (loop)
            drop_loop(tasks, loop);
        return loop;
    }
    return false;
}
