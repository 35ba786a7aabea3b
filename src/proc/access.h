/* Why the kernel refuses to let us read a process, and what would change its mind. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* What /proc says about both sides. A file that could not be read is NULL. */
struct pp_access_facts {
    pid_t pid;
    const char *own_status, *target_status; /* /proc/self/status, /proc/PID/status */
    const char *own_label;    /* /proc/self/attr/current: our AppArmor or SELinux profile */
    const char *own_uid_map;  /* /proc/self/uid_map */
    const char *mounts;       /* /proc/self/mounts */
    const char *ptrace_scope; /* /proc/sys/kernel/yama/ptrace_scope */
    const char *program;      /* The path of pyprof itself. */
    bool maps_readable;       /* That takes the same rights as memory, but Yama has no say in it. */
    bool call_filtered;       /* process_vm_readv fails even on ourselves. */
};

/* Both fail with DENIED. The first touches nothing but its arguments. */
bool pp_access_explain(const struct pp_access_facts *facts, struct pp_error *error);
bool pp_access_refused(pid_t pid, struct pp_error *error);

/* Whether process_vm_readv may read a thread's memory: 0, or the errno that says why not. */
int pp_access_probe(pid_t thread);
