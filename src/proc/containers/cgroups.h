/* The control groups of the processes being sampled: whose container each process is in, and how
 * long CPU limits held each group back. Both are learned at attach time, since processes end.
 * Any thread may call these. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "proc/containers/container.h"
#include "proc/containers/pod.h"
#include "proc/process.h"

struct pp_container {
    char name[PP_CONTAINER_NAME_SIZE]; /* "" for pyprof's own, and for none. */
    struct pp_pod pod;
};

struct pp_cgroups;

/* With `remembers`, a process that has left stays known until pp_cgroups_forget. */
struct pp_cgroups *pp_cgroups_new(bool remembers);
void pp_cgroups_drop(struct pp_cgroups **pointer); /* For PP_AUTO. */

void pp_cgroups_enter(struct pp_cgroups *cgroups, const struct pp_process *process);
void pp_cgroups_leave(struct pp_cgroups *cgroups, pid_t pid);
void pp_cgroups_forget(struct pp_cgroups *cgroups, int64_t left_before);

/* Fails for an unknown process. PID 0 stands for all known ones, if they share a container. */
bool pp_cgroups_container(struct pp_cgroups *cgroups, pid_t pid, struct pp_container *container);

/* Those of all known processes, perhaps with repeats, as an array to free. */
struct pp_container *pp_cgroups_containers(struct pp_cgroups *cgroups);

struct pp_throttled {
    int64_t target; /* The longest of any target's group, since its first process entered. */
    int64_t own;    /* Since pp_cgroups_new; 0 if a target is in the same group. */
};

struct pp_throttled pp_cgroups_throttled(struct pp_cgroups *cgroups);

/* The kernel's totals: that of pyprof's group, or -1, and that of each target's that shows one. */
int64_t pp_cgroups_own_total(struct pp_cgroups *cgroups);
void pp_cgroups_each_total(struct pp_cgroups *cgroups,
                           void (*visit)(void *context, const char *path, const char *container,
                                         int64_t throttled),
                           void *context);
