#include "upload/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/file.h"

#define UNFINISHED "unfinished"

enum { MAX_SLOTS = 256 }; /* Processes of one user that upload to one destination at once. */

/* -1 with EPERM if anybody else could have put something there, or could read it. */
static int open_private(int parent, const char *name, bool create)
{
    if (create && mkdirat(parent, name, 0700) && errno != EEXIST)
        return -1;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (folder < 0 && errno != ENOTDIR && errno != ELOOP)
        return -1;
    if (folder < 0 || fstat(folder, &status) || status.st_uid != geteuid() ||
        (status.st_mode & 077)) {
        pp_drop_fd(&folder);
        errno = EPERM;
    }
    return folder;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct pp_spool_file *)a)->name, ((const struct pp_spool_file *)b)->name);
}

/* Files of another format version are left for the pyprof that knows it. */
static void take_over(int from, int spool, struct pp_spool_file **left)
{
    PP_AUTO(pp_drop_memory) char *pattern = pp_format("[0-9]*.v%d", PP_PARCEL_VERSION);
    unlinkat(from, UNFINISHED, 0);
    PP_AUTO(pp_drop_dir) DIR *folder = fdopendir(openat(from, ".", O_RDONLY | O_CLOEXEC));
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        struct pp_spool_file file;
        struct stat status;
        if (fnmatch(pattern, entry->d_name, 0) ||
            !memccpy(file.name, entry->d_name, 0, sizeof file.name) ||
            fstatat(from, file.name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode) ||
            (from != spool && renameat(from, file.name, spool, file.name)))
            continue;
        file.size = status.st_size;
        arrput(*left, file);
    }
}

/* Takes the first slot that no living process holds, and empties the other such slots into it. */
static int take_slot(int root, const char *key, struct pp_spool_file **left)
{
    int spool = -1;
    for (int number = 0; number < MAX_SLOTS; number++) {
        PP_AUTO(pp_drop_memory) char *name = pp_format("%s-%d", key, number);
        PP_AUTO(pp_drop_fd) int slot = open_private(root, name, spool < 0);
        if (slot < 0)
            break;
        if (flock(slot, LOCK_EX | LOCK_NB))
            continue;
        if (spool < 0) {
            spool = slot;
            slot = -1;
        }
        take_over(slot < 0 ? spool : slot, spool, left);
    }
    if (*left)
        qsort(*left, arrlenu(*left), sizeof **left, compare_names);
    return spool;
}

int pp_spool_open(const char *parent, const char *key, struct pp_spool_file **left,
                  struct pp_error *error)
{
    PP_AUTO(pp_drop_memory) char *path = pp_format("%s/pyprof-spool-%u", parent, geteuid());
    bool has_parent = pp_make_folder(parent, 0700);
    PP_AUTO(pp_drop_fd) int root = has_parent ? open_private(AT_FDCWD, path, true) : -1;
    int spool = root < 0 ? -1 : take_slot(root, key, left);
    if (spool < 0)
        pp_fail(error, PP_ERROR_INPUT, "cannot use %s as the spool: %s; give another --spool-dir",
                path,
                errno == EPERM ? "it must be a folder, not a link, that only this user can enter"
                               : strerror(errno));
    return spool;
}

bool pp_spool_write(int spool, struct pp_bytes bytes, struct pp_spool_file *file)
{
    snprintf(file->name, sizeof file->name, "%019" PRId64 "-%08x.v%d", pp_clock(CLOCK_REALTIME),
             arc4random(), PP_PARCEL_VERSION);
    file->size = bytes.size;
    int fd = openat(spool, UNFINISHED, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    errno = ENOSPC; /* What a short write means. */
    bool whole = write(fd, bytes.data, bytes.size) == (ssize_t)bytes.size;
    if (!close(fd) && whole && !renameat(spool, UNFINISHED, spool, file->name))
        return true;
    int cause = errno;
    unlinkat(spool, UNFINISHED, 0);
    errno = cause;
    return false;
}

struct pp_bytes pp_spool_read(int spool, const struct pp_spool_file *file)
{
    errno = EFBIG;
    if (file->size > PP_MAX_PARCEL_BYTES)
        return (struct pp_bytes){0};
    PP_AUTO(pp_drop_fd) int fd = openat(spool, file->name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return (struct pp_bytes){0};
    char *data = pp_alloc(file->size);
    ssize_t size = read(fd, data, file->size);
    return (struct pp_bytes){data, size < 0 ? 0 : size};
}

void pp_spool_remove(int spool, const struct pp_spool_file *file)
{
    unlinkat(spool, file->name, 0);
}
