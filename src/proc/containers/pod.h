/* Where a container stands in Kubernetes, going by the files that the kubelet gave it. */
#pragma once

#include <stdbool.h>

#include "proc/containers/container.h"
#include "proc/process.h"

/* What cannot be learned is "". */
struct pp_pod {
    char host[PP_CONTAINER_NAME_SIZE]; /* Any container has one; in Kubernetes it names the pod. */
    bool host_is_node;                 /* Except with hostNetwork. */
    char namespace[PP_CONTAINER_NAME_SIZE];
    char container[PP_CONTAINER_NAME_SIZE]; /* Its name in the pod's spec. */
};

struct pp_pod pp_pod_read(const struct pp_process *process);
