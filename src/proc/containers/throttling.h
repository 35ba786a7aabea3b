/* How long a CPU limit has held a process's control group back, under cgroup v1 and v2. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct pp_cpu_cgroup {
    int version; /* 0 if the process has none. */
    char *path;  /* For the caller to free. */
};

/* From the text of /proc/PID/cgroup. */
struct pp_cpu_cgroup pp_cpu_cgroup_parse(const char *cgroups);

/* The folder that shows the group, if this line of `mountinfo` has one; the caller frees it. */
char *pp_cpu_cgroup_folder(const struct pp_cpu_cgroup *group, const char *mount);

/* Opens `cpu.stat` of the group, or of its nearest ancestor with a limit; -1 if it is not mounted
 * for us or for the process. */
int pp_throttling_open(const struct pp_cpu_cgroup *group, pid_t pid);

/* The kernel's total, over all cores. Both give -1 if there is none, or the group is gone. */
int64_t pp_throttling_parse(const char *stat);
int64_t pp_throttling_read(int stat);
