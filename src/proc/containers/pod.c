#include "proc/containers/pod.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/resource.h"
#include "proc/procfs.h"
#include "proc/target_file.h"

#define NAME "%63[a-z0-9-]"
#define HEX "[0-9a-f]"
#define HEX4 HEX HEX HEX HEX

enum { HEAD_SIZE = 4096, MAX_MOUNT_LINES = 2048 };

/* The start of one of the target's files, or "". */
static const char *read_head(const struct pp_process *process, const char *path,
                             char text[HEAD_SIZE])
{
    PP_AUTO(pp_drop_fd) int fd = pp_target_file_open(process, path);
    pp_procfs_reread(fd, text, HEAD_SIZE);
    return text;
}

/* The file for its last message is mounted from .../POD-UID/containers/NAME/RANDOM. */
static void read_container_name(const struct pp_process *process, struct pp_pod *pod)
{
    int fd = pp_process_open_entry(process, "mountinfo", O_RDONLY);
    FILE *mounts = fdopen(fd, "r");
    if (!mounts) {
        pp_drop_fd(&fd);
        return;
    }
    char line[HEAD_SIZE], source[512];
    for (int i = 0; i < MAX_MOUNT_LINES && !*pod->container && fgets(line, HEAD_SIZE, mounts);
         i++) {
        if (sscanf(line, "%*s %*s %*s %511s", source) != 1 ||
            fnmatch("*" HEX4 HEX4 HEX4 "/containers/*/" HEX4 HEX4, source, 0))
            continue;
        *strrchr(source, '/') = '\0';
        sscanf(strrchr(source, '/'), "/" NAME, pod->container);
    }
    fclose(mounts);
}

/* A pod may do without a service account, or without the cluster's DNS, but seldom without both. */
static void read_namespace(const struct pp_process *process, struct pp_pod *pod)
{
    char text[HEAD_SIZE], first[PP_CONTAINER_NAME_SIZE];
    read_head(process, "/var/run/secrets/kubernetes.io/serviceaccount/namespace", text);
    if (sscanf(text, NAME, pod->namespace) == 1)
        return;
    read_head(process, "/etc/resolv.conf", text);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        int matched = 0;
        if (sscanf(line, "search " NAME ".svc.%*s svc.%n", first, &matched) == 1 && matched)
            memcpy(pod->namespace, first, strlen(first) + 1);
    }
}

struct pp_pod pp_pod_read(const struct pp_process *process)
{
    struct pp_pod pod = {0};
    char text[HEAD_SIZE];
    sscanf(read_head(process, "/etc/hostname", text), "%63[a-zA-Z0-9._-]", pod.host);
    read_container_name(process, &pod);
    if (!*pod.container)
        return pod;
    read_namespace(process, &pod);
    pod.host_is_node = strstr(read_head(process, "/etc/hosts", text),
                              "# Kubernetes-managed hosts file (host network)");
    return pod;
}
