/* Where asyncio keeps track of one interpreter's tasks: in sets, and from 3.14 also in a list for
 * each thread and one for threads that have ended. An address from here may be of a task that is
 * done, or garbage. */
#pragma once

#include "python/runtime.h"

enum { PP_MAX_TASK_SET_SLOTS = 1 << 21 };

struct pp_task_set {
    uint64_t address;
    uint64_t *members; /* By slot, as last read. 0 in an empty one. */
};

struct pp_task_registry {
    uint64_t helpers; /* The dict of the module asyncio.tasks, or 0 until that is imported. */
    struct pp_task_set scheduled, eager;
    int32_t list_head; /* In a thread state, or 0 until that is known. */
    uint64_t orphans;  /* The head of the list that takes over an ended thread's tasks, or 0. */
};

struct pp_task_changes {
    uint64_t *added, *removed; /* A task that has changed slots is in both. */
};

/* Returns whether asyncio has been imported. */
bool pp_task_registry_locate(struct pp_task_registry *registry, const struct pp_runtime *runtime,
                             uint64_t interpreter);

/* Appends what has changed since the last call. False if the set is over the limit. */
bool pp_task_set_update(struct pp_task_set *set, const struct pp_runtime *runtime,
                        struct pp_task_changes *changes);

/* For a version that has lists. Returns whether `list_head` is known. */
bool pp_task_list_locate(struct pp_task_registry *registry, const struct pp_runtime *runtime,
                         uint64_t thread_state);
/* For such a version too. Sets `orphans`. */
void pp_task_orphans_locate(struct pp_task_registry *registry, const struct pp_runtime *runtime,
                            uint64_t interpreter);
/* The next older task from a task's node, or the newest from a head. Past the oldest comes an
 * address at which there is no task. */
uint64_t pp_task_before(const struct pp_runtime *runtime, uint64_t node);

/* Frees it, and lists all that its sets held as removed. */
void pp_task_registry_close(struct pp_task_registry *registry, struct pp_task_changes *changes);
