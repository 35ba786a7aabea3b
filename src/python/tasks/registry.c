#include "python/tasks/registry.h"

#include <sys/param.h>

#include "base/containers.h"
#include "python/dict.h"

enum {
    SLOTS_A_READ = 1024,
    THREAD_STATE_WORDS = 192,
    ORPHANS_REACH = 16384,
    NEXT = 0,
    PREVIOUS = 8
};

struct slot {
    uint64_t key, hash;
};

bool pp_task_registry_locate(struct pp_task_registry *registry, const struct pp_runtime *runtime,
                             uint64_t interpreter)
{
    uint64_t module = pp_module(runtime, interpreter, "asyncio.tasks");
    if (!module)
        return false;
    uint64_t weak_set = pp_attribute(runtime, module, "_scheduled_tasks");
    if (!weak_set)
        weak_set = pp_attribute(runtime, module, "_all_tasks");
    uint64_t set = pp_attribute(runtime, weak_set, "data");
    if (!set)
        return false;
    registry->scheduled.address = set;
    registry->eager.address = pp_attribute(runtime, module, "_eager_tasks");
    registry->helpers = pp_read_word(runtime->heap, pp_attribute(runtime, module, "gather") +
                                                        (uint64_t)runtime->layout.callback.globals);
    return true;
}

/* A task's hash is its address rotated by four bits, and a weak reference has its target's hash.
 * So the table alone tells where the tasks are. */
static uint64_t member_in(struct slot slot)
{
    return slot.key && slot.hash != UINT64_MAX ? slot.hash << 4 | slot.hash >> 60 : 0;
}

static void replace(uint64_t *member, uint64_t task, struct pp_task_changes *changes)
{
    if (*member)
        arrput(changes->removed, *member);
    if (task)
        arrput(changes->added, task);
    *member = task;
}

static bool read_table(const struct pp_task_set *set, const struct pp_runtime *runtime,
                       struct pp_range *table)
{
    const struct pp_layout *layout = &runtime->layout;
    char header[PP_MAX_HEADER];
    if (!pp_read(runtime->heap, set->address, header, (size_t)layout->value.set_table + 8))
        return false;
    *table = (struct pp_range){pp_u64_at(header, layout->value.set_table),
                               pp_u64_at(header, layout->value.set_mask) + 1};
    return table->size && powerof2(table->size);
}

static void compare(struct pp_task_set *set, const struct pp_runtime *runtime,
                    struct pp_range table, struct pp_task_changes *changes)
{
    for (size_t i = table.size; i < arrlenu(set->members); i++)
        replace(&set->members[i], 0, changes);
    while (arrlenu(set->members) < table.size)
        arrput(set->members, 0);
    arrsetlen(set->members, table.size);
    struct slot slots[SLOTS_A_READ];
    for (size_t first = 0; first < table.size; first += SLOTS_A_READ) {
        size_t count = MIN(table.size - first, SLOTS_A_READ);
        if (!pp_read(runtime->heap, table.address + first * sizeof *slots, slots,
                     count * sizeof *slots))
            return;
        for (size_t i = 0; i < count; i++)
            if (member_in(slots[i]) != set->members[first + i])
                replace(&set->members[first + i], member_in(slots[i]), changes);
    }
}

bool pp_task_set_update(struct pp_task_set *set, const struct pp_runtime *runtime,
                        struct pp_task_changes *changes)
{
    struct pp_range table, compared = {0};
    /* A set that is resized meanwhile leaves us reading a table that has been freed. */
    for (int i = 0; i < 3 && set->address && read_table(set, runtime, &table) &&
                    memcmp(&table, &compared, sizeof table) != 0;
         i++) {
        if (table.size > PP_MAX_TASK_SET_SLOTS)
            return false;
        compare(set, runtime, table, changes);
        compared = table;
    }
    return true;
}

/* Even while a circular list is being changed, one of its two ends leads back to the head. */
static bool is_list_head(const struct pp_memory *memory, uint64_t head)
{
    uint64_t first = pp_read_word(memory, head + NEXT),
             last = pp_read_word(memory, head + PREVIOUS);
    return first && last &&
           (pp_read_word(memory, first + PREVIOUS) == head ||
            pp_read_word(memory, last + NEXT) == head);
}

/* The head lies past the public part of the thread state, at a place that moves between micro
 * releases. No other list comes before it. */
bool pp_task_list_locate(struct pp_task_registry *registry, const struct pp_runtime *runtime,
                         uint64_t thread_state)
{
    int32_t end = registry->list_head ? registry->list_head : 8 * THREAD_STATE_WORDS;
    for (int32_t offset = roundup(runtime->layout.thread.size, 8); offset < end; offset += 8) {
        if (is_list_head(runtime->heap, thread_state + (uint64_t)offset)) {
            registry->list_head = offset;
            break;
        }
    }
    return registry->list_head;
}

/* This head moves between micro releases too. It lies 3 to 10 KB past the interpreter's modules,
 * after any number of other lists, and the next list is over 60 KB further on. */
void pp_task_orphans_locate(struct pp_task_registry *registry, const struct pp_runtime *runtime,
                            uint64_t interpreter)
{
    uint64_t start = interpreter + (uint64_t)runtime->layout.interpreter.modules;
    for (uint64_t head = start + ORPHANS_REACH; head > start && !registry->orphans; head -= 8)
        if (is_list_head(runtime->heap, head))
            registry->orphans = head;
}

uint64_t pp_task_before(const struct pp_runtime *runtime, uint64_t node)
{
    uint64_t previous = pp_read_word(runtime->heap, node + PREVIOUS);
    return previous ? previous - (uint64_t)runtime->layout.task.node : 0;
}

void pp_task_registry_close(struct pp_task_registry *registry, struct pp_task_changes *changes)
{
    PP_EACH (member, registry->scheduled.members)
        replace(member, 0, changes);
    PP_EACH (member, registry->eager.members)
        replace(member, 0, changes);
    arrfree(registry->scheduled.members);
    arrfree(registry->eager.members);
}
