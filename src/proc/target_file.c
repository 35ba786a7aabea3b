/* openat2 could keep a path within a root, but it would check each step against our own rights,
 * and borrowing the target's takes CAP_SETUID. */
#include "proc/target_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/resource.h"
#include "proc/procfs.h"

enum { MAX_LINKS = 40, MAX_STEPS = 512 };

struct rights {
    const char *status;
    unsigned long uid, gid;
    bool reads_all;
};

/* The fourth id of its line is the one that counts for files. */
static unsigned long file_system_id(const char *ids)
{
    unsigned long id = 0;
    for (int i = 0; i < 4; i++)
        id = strtoul(ids, (char **)&ids, 10);
    return id;
}

static struct rights rights_of(const struct pp_process *process, const char *status)
{
    const uint64_t overrides = 1 << CAP_DAC_OVERRIDE | 1 << CAP_DAC_READ_SEARCH;
    struct stat its, ours;
    return (struct rights){
        .status = status,
        .uid = file_system_id(pp_procfs_value(status, "Uid")),
        .gid = file_system_id(pp_procfs_value(status, "Gid")),
        /* Anybody can have every capability in a user namespace of their own. */
        .reads_all = strtoull(pp_procfs_value(status, "CapEff"), NULL, 16) & overrides &&
                     !fstatat(process->directory, "ns/user", &its, 0) &&
                     !stat("/proc/self/ns/user", &ours) && pp_same_file(&its, &ours),
    };
}

static bool is_in_group(const struct rights *rights, gid_t group)
{
    const char *list = pp_procfs_value(rights->status, "Groups");
    for (char *end; *list >= '0' && *list <= '9'; list = end + strspn(end, " "))
        if (strtoul(list, &end, 10) == group)
            return true;
    return rights->gid == group;
}

/* `wanted` is S_IROTH or S_IXOTH. An access control list can deny what the mode grants to anyone
 * but the owner, so one counts as a refusal. */
static bool permits(const struct rights *rights, int handle, const struct stat *file, mode_t wanted)
{
    if (rights->reads_all)
        return true;
    if (file->st_uid == rights->uid)
        return file->st_mode & wanted << 6;
    return file->st_mode & (is_in_group(rights, file->st_gid) ? wanted << 3 : wanted) &&
           getxattr(pp_fd_path(handle).text, "system.posix_acl_access", NULL, 0) < 0 &&
           (errno == ENODATA || errno == ENOTSUP);
}

static void move(int *handle, int to)
{
    pp_drop_fd(handle);
    *handle = to;
}

/* An O_PATH descriptor, which is safe to hold on a FIFO or a device; or -1. */
static int resolve(const struct pp_process *process, const struct rights *rights, const char *path)
{
    PP_AUTO(pp_drop_fd) int root = pp_process_open_entry(process, "root", O_PATH);
    PP_AUTO(pp_drop_fd)
    int here = *path == '/' ? fcntl(root, F_DUPFD_CLOEXEC, 0)
                            : pp_process_open_entry(process, "cwd", O_PATH);
    PP_AUTO(pp_drop_memory) char *pending = pp_strdup(path);
    struct stat top, status;
    if (root < 0 || fstat(root, &top))
        return -1;
    char *rest = pending;
    for (int links = 0, steps = 0; rest; steps++) {
        const char *name = strsep(&rest, "/");
        if (steps > MAX_STEPS || fstat(here, &status) || !permits(rights, here, &status, S_IXOTH))
            return -1;
        if (!*name || (!strcmp(name, "..") && pp_same_file(&status, &top)))
            continue;
        PP_AUTO(pp_drop_fd) int next = openat(here, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (next < 0 || fstat(next, &status))
            return -1;
        if (!S_ISLNK(status.st_mode)) {
            move(&here, next);
            next = -1;
            continue;
        }
        char link[PATH_MAX];
        const ssize_t length = readlinkat(next, "", link, sizeof link);
        if (length <= 0 || ++links > MAX_LINKS)
            return -1;
        rest = pp_format("%.*s%s%s", (int)length, link, rest ? "/" : "", rest ? rest : "");
        free(pending);
        pending = rest;
        if (*link == '/')
            move(&here, fcntl(root, F_DUPFD_CLOEXEC, 0));
    }
    return fcntl(here, F_DUPFD_CLOEXEC, 0);
}

int pp_target_file_open(const struct pp_process *process, const char *path)
{
    PP_AUTO(pp_drop_memory) char *status = pp_procfs_read(process->directory, "status");
    if (!status)
        return -1;
    const struct rights rights = rights_of(process, status);
    PP_AUTO(pp_drop_fd) int handle = resolve(process, &rights, path);
    struct stat file;
    struct statfs system;
    /* What the kernel's own files hold depends on who reads them. */
    if (handle < 0 || fstat(handle, &file) || !S_ISREG(file.st_mode) || !file.st_size ||
        !permits(&rights, handle, &file, S_IROTH) || fstatfs(handle, &system) ||
        system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC)
        return -1;
    return open(pp_fd_path(handle).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

char *pp_target_file_view(const struct pp_process *process)
{
    PP_AUTO(pp_drop_memory) char *status = pp_procfs_read(process->directory, "status");
    struct statx root, cwd;
    if (!status || statx(process->directory, "root", 0, STATX_INO | STATX_MNT_ID, &root) ||
        statx(process->directory, "cwd", 0, STATX_INO | STATX_MNT_ID, &cwd) ||
        !(root.stx_mask & cwd.stx_mask & STATX_MNT_ID))
        return NULL;
    const struct rights rights = rights_of(process, status);
    const char *groups = pp_procfs_value(status, "Groups");
    /* A mount belongs to one namespace, so its id stands for all that is mounted below it. */
    return pp_format("%llu:%llu %llu:%llu %lu %lu %d %.*s", root.stx_mnt_id, root.stx_ino,
                     cwd.stx_mnt_id, cwd.stx_ino, rights.uid, rights.gid, rights.reads_all,
                     (int)strcspn(groups, "\n"), groups);
}
