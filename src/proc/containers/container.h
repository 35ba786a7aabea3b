/* Which container a process runs in, going by its control groups. */
#pragma once

enum { PP_CONTAINER_NAME_SIZE = 64 };

/* From the text of /proc/PID/cgroup: the first 12 digits of the id that Docker, containerd, CRI-O
 * or Podman gave it, or its name under LXC. "" if there is none. */
void pp_container_name(const char *cgroups, char name[PP_CONTAINER_NAME_SIZE]);
