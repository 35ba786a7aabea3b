#include "proc/containers/throttling.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/resource.h"
#include "proc/procfs.h"

enum { MAX_DEPTH = 32, MAX_MOUNTS = 20000 };

static bool lists_cpu(const char *list, size_t length)
{
    PP_AUTO(pp_drop_memory) char *framed = pp_format(",%.*s,", (int)length, list);
    return strstr(framed, ",cpu,");
}

struct pp_cpu_cgroup pp_cpu_cgroup_parse(const char *cgroups)
{
    const char *path = "";
    int version = 0;
    /* Where both versions are mounted, the controller belongs to v1 if it is listed there. */
    for (const char *line = cgroups; *line && version != 1; line += *line == '\n') {
        const char *end = strchrnul(line, '\n'), *list = memchr(line, ':', end - line);
        const char *colon = list ? memchr(list + 1, ':', end - list - 1) : NULL;
        if (colon && (colon == list + 1 || lists_cpu(list + 1, colon - list - 1))) {
            version = colon == list + 1 ? 2 : 1;
            path = colon + 1;
        }
        line = end;
    }
    return (struct pp_cpu_cgroup){version, pp_format("%.*s", (int)strcspn(path, "\n"), path)};
}

char *pp_cpu_cgroup_folder(const struct pp_cpu_cgroup *group, const char *mount)
{
    PP_AUTO(pp_drop_memory) char *root = NULL;
    PP_AUTO(pp_drop_memory) char *point = NULL;
    PP_AUTO(pp_drop_memory) char *options = NULL;
    const char *kind = strstr(mount, group->version == 1 ? " - cgroup " : " - cgroup2 ");
    if (!kind || sscanf(mount, "%*s %*s %*s %ms %ms", &root, &point) != 2 ||
        sscanf(kind, " - %*s %*s %ms", &options) != 1 ||
        (group->version == 1 && !lists_cpu(options, strlen(options))))
        return NULL;
    size_t length = strcmp(root, "/") ? strlen(root) : 0;
    if (strncmp(group->path, root, length) != 0)
        return NULL;
    /* A group outside our cgroup namespace has a path that starts by going up. */
    const char *rest = group->path + length;
    bool below = (!*rest || *rest == '/') && strcmp(rest, "/..") != 0 && !strstr(rest, "/../");
    return below ? pp_format("%s%s", point, rest) : NULL;
}

/* A target's mounts can put anything at the path, so it is identified before it is opened. */
static int open_control_file(const char *folder, const char *name)
{
    PP_AUTO(pp_drop_memory) char *path = pp_format("%s/%s", folder, name);
    PP_AUTO(pp_drop_fd) int handle = open(path, O_PATH | O_CLOEXEC);
    struct statfs system;
    if (handle < 0 || fstatfs(handle, &system) ||
        (system.f_type != CGROUP_SUPER_MAGIC && system.f_type != CGROUP2_SUPER_MAGIC))
        return -1;
    return open(pp_fd_path(handle).text, O_RDONLY | O_CLOEXEC);
}

static bool has_limit(const char *folder, int version)
{
    PP_AUTO(pp_drop_fd)
    int fd = open_control_file(folder, version == 1 ? "cpu.cfs_quota_us" : "cpu.max");
    char first;
    return fd >= 0 && read(fd, &first, 1) == 1 && first != '-' && first != 'm';
}

static int open_limiting_stat(const char *folder, int version)
{
    PP_AUTO(pp_drop_memory) char *ancestor = pp_strdup(folder);
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        if (has_limit(ancestor, version))
            return open_control_file(ancestor, "cpu.stat");
        char *slash = strrchr(ancestor, '/');
        if (!slash)
            break;
        *slash = '\0';
    }
    return open_control_file(folder, "cpu.stat");
}

static int open_as_seen_by(const struct pp_cpu_cgroup *group, const char *viewer)
{
    PP_AUTO(pp_drop_memory) char *path = pp_format("%s/mountinfo", viewer);
    PP_AUTO(pp_drop_file) FILE *mounts = fopen(path, "re");
    PP_AUTO(pp_drop_memory) char *line = NULL;
    size_t capacity = 0;
    for (int i = 0; mounts && i < MAX_MOUNTS && getline(&line, &capacity, mounts) > 0; i++) {
        PP_AUTO(pp_drop_memory) char *inside = pp_cpu_cgroup_folder(group, line);
        if (inside) {
            PP_AUTO(pp_drop_memory) char *folder = pp_format("%s/root%s", viewer, inside);
            return open_limiting_stat(folder, group->version);
        }
    }
    return -1;
}

int pp_throttling_open(const struct pp_cpu_cgroup *group, pid_t pid)
{
    if (!group->version)
        return -1;
    /* A sidecar has only its own group mounted, and the target's container has the target's. */
    PP_AUTO(pp_drop_memory) char *target = pp_format("/proc/%d", pid);
    int stat = open_as_seen_by(group, "/proc/self");
    return stat >= 0 ? stat : open_as_seen_by(group, target);
}

int64_t pp_throttling_parse(const char *stat)
{
    static const struct {
        const char *key;
        int64_t unit;
    } FIELDS[] = {{"\nthrottled_time ", 1}, {"\nthrottled_usec ", PP_MICROSECOND}};
    for (size_t i = 0; i < PP_COUNT(FIELDS); i++) {
        const char *line = strstr(stat, FIELDS[i].key);
        int64_t time;
        if (line && !__builtin_mul_overflow(strtoll(line + strlen(FIELDS[i].key), NULL, 10),
                                            FIELDS[i].unit, &time))
            return time;
    }
    return -1;
}

int64_t pp_throttling_read(int stat)
{
    char text[1024];
    pp_procfs_reread(stat, text, sizeof text);
    return pp_throttling_parse(text);
}
