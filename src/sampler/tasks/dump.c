#include "sampler/tasks/dump.h"

#include "base/clock.h"
#include "base/containers.h"
#include "sampler/tasks/capture.h"
#include "sampler/tasks/census.h"
#include "sampler/tasks/tasks.h"

struct found {
    uint64_t key;
    struct pp_task_sighting value;
};

static int by_name(const void *left, const void *right)
{
    const struct found *a = left, *b = right;
    return strverscmp(a->value.name, b->value.name);
}

static struct found *find_all(struct pp_target *target)
{
    struct pp_tasks *tasks = pp_tasks_open(target);
    struct found *found = NULL;
    int64_t now = pp_now();
    pp_task_census(tasks, now);
    while (arrlen(tasks->hot.queue) && pp_tasks_may_go_on(tasks, now)) {
        const struct pp_watched_task *task = hmgetp(tasks->watched, arrpop(tasks->hot.queue));
        struct found one = {task->key, pp_task_capture(tasks, task, false, now)};
        if (one.value.place.stack)
            arrput(found, one);
        if (!task->listings)
            pp_task_census_from(tasks, one.key, task->helpers);
    }
    /* Some had their look before the task that gave the fork away. */
    for (ptrdiff_t i = arrlen(found); i--;)
        if (pp_task_is_of_dead_loop(&tasks->reader, found[i].key))
            arrdelswap(found, i);
    pp_tasks_close(tasks, 0); /* No time has passed. */
    if (found)
        qsort(found, arrlenu(found), sizeof *found, by_name);
    return found;
}

struct pp_dump_task *pp_task_dump(struct pp_target *target)
{
    PP_AUTO(pp_drop_array) struct found *found = find_all(target);
    struct {
        uint64_t key;
    } *positions = NULL;
    PP_EACH (one, found)
        hmputs(positions, (__typeof__(*positions)){one->key});
    struct pp_dump_task *tasks = NULL;
    PP_EACH (one, found) {
        const struct pp_task_sighting *seen = &one->value;
        ptrdiff_t waiter = hmgeti(positions, seen->waiter);
        /* It had its own look at another moment, and may have moved in between. */
        if (waiter >= 0 && found[waiter].value.place.stack != seen->waiter_stack)
            waiter = -1;
        struct pp_dump_task task = {.thread = {.tid = seen->tid,
                                               .name = pp_strdup(seen->name),
                                               .state = pp_state_name(seen->place.state),
                                               .stack = seen->place.stack},
                                    .waiter = waiter};
        arrput(tasks, task);
    }
    hmfree(positions);
    return tasks;
}
