#include "proc/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/resource.h"

/* Takes an O_PATH descriptor, which is safe to hold on a FIFO or a device, and opens its file if
 * that is the mapped one. Devices are not compared: on overlayfs and btrfs, `maps` and stat name
 * different ones. O_NONBLOCK is for a file on which the target holds a lease. */
static int open_if_mapped(int handle, const struct pp_region *mapping)
{
    PP_AUTO(pp_drop_fd) int owned = handle;
    struct stat status;
    if (owned < 0 || fstat(owned, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_ino != mapping->inode)
        return -1;
    return open(pp_fd_path(owned).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* The kernel prints paths with every link resolved, so one that has a link or a ".." in it by now
 * has been tampered with. Refusing both keeps the walk beneath `root` on any kernel. */
static int walk_beneath(int root, const char *path)
{
    PP_AUTO(pp_drop_memory) char *copy = pp_strdup(path);
    int current = fcntl(root, F_DUPFD_CLOEXEC, 0);
    char *rest = NULL;
    for (char *name = strtok_r(copy, "/", &rest); name && current >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        PP_AUTO(pp_drop_fd) int parent = current;
        current = strcmp(name, "..") ? openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
    }
    return current;
}

/* Paths are printed from our root where that reaches them, so those of a target that is only
 * chrooted begin with the path of its root. */
static const char *path_within(int root, const char *path)
{
    char prefix[PATH_MAX];
    const ssize_t length = readlink(pp_fd_path(root).text, prefix, sizeof prefix);
    return length > 1 && strncmp(path, prefix, length) == 0 && path[length] == '/' ? path + length
                                                                                   : path;
}

static int open_by_path(const struct pp_process *process, const struct pp_region *mapping)
{
    PP_AUTO(pp_drop_fd) int root = pp_process_open_entry(process, "root", O_PATH);
    if (root < 0)
        return -1;
    return open_if_mapped(walk_beneath(root, path_within(root, mapping->path)), mapping);
}

int pp_mapped_file_open(const struct pp_process *process, const struct pp_region *mapping)
{
    /* This link is exact and reaches a deleted file, but it takes CAP_SYS_ADMIN. */
    char link[64];
    snprintf(link, sizeof link, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int fd = open_if_mapped(openat(process->directory, link, O_PATH | O_CLOEXEC), mapping);
    if (fd < 0 && !mapping->deleted)
        fd = open_by_path(process, mapping);
    if (fd < 0)
        fd = open_if_mapped(pp_process_open_entry(process, "exe", O_PATH), mapping);
    return fd;
}
