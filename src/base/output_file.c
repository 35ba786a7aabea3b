#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/resource.h"

static const char MOVED[] = "it has been moved or deleted; choose another name";

struct pp_output_file {
    char *name;          /* As the user knows it. */
    char *destination;   /* With links resolved; NULL for a file that is written in place. */
    char *stem, *ending; /* Set if no file may be replaced. */
    int in_place;        /* A descriptor, or -1. */
    bool is_stdout;
};

static const char *advice(int cause)
{
    switch (cause) {
    case ENOENT:
        return "; create its folder, or choose another";
    case EISDIR:
        return "; name a file inside it";
    case EACCES:
    case EPERM:
    case EROFS:
        return "; choose a place that you may write to";
    case ENOSPC:
    case EDQUOT:
        return "; free some space, or choose another disk";
    default:
        return "";
    }
}

static bool fail_with_errno(const struct pp_output_file *file, struct pp_error *error)
{
    return pp_fail(error, PP_ERROR_SYSTEM, "cannot write %s: %s%s", file->name, strerror(errno),
                   advice(errno));
}

static bool refuse(const struct pp_output_file *file, const char *reason, struct pp_error *error)
{
    return pp_fail(error, PP_ERROR_SYSTEM, "cannot write %s: %s", file->name, reason);
}

/* A path in the same folder as `path`. */
static char *sibling(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return pp_format("%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

/* Not mkstemp, whose mode would ignore the umask and the folder's default ACL. Where it can be, the
 * file has no name until it is linked to `path`, so that a kill leaves nothing half written. */
static int create_temporary(const struct pp_output_file *file, char **path, bool *nameless)
{
    char name[64];
    snprintf(name, sizeof name, ".pyprof-%d-%" PRIx64 ".tmp", gettid(), pp_now());
    *path = sibling(file->destination, name);
    struct stat older;
    bool replaces = !file->stem && !lstat(file->destination, &older) && S_ISREG(older.st_mode);
    mode_t mode = replaces ? older.st_mode & 0666 : 0666;
    PP_AUTO(pp_drop_memory) char *folder = sibling(file->destination, ".");
    int fd =
        access("/proc/self/fd", X_OK) ? -1 : open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    *nameless = fd >= 0;
    if (!*nameless)
        fd = open(*path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd >= 0 && replaces)
        fchmod(fd, mode); /* The umask is for new files only. */
    return fd;
}

static bool check_folder(const struct pp_output_file *file, struct pp_error *error)
{
    PP_AUTO(pp_drop_memory) char *path = NULL;
    bool nameless;
    PP_AUTO(pp_drop_fd) int fd = create_temporary(file, &path, &nameless);
    if (fd < 0)
        return fail_with_errno(file, error);
    unlink(path);
    return true;
}

static bool names_file(const char *path, const struct stat *file)
{
    struct stat found;
    return !lstat(path, &found) && pp_same_file(&found, file);
}

/* Follows the name's links to `destination`. Unlike realpath and the kernel, this does not let one
 * user aim another's output, as root's often is, at a file of a third. */
static bool follow_links(struct pp_output_file *file, uid_t files_owner, struct pp_error *error)
{
    enum { MAX_LINKS = 40 };
    file->destination = pp_strdup(file->name);
    for (int links = 0; links < MAX_LINKS; links++) {
        PP_AUTO(pp_drop_fd) int link = open(file->destination, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        char text[PATH_MAX] = "";
        if (link < 0 || fstat(link, &status) || readlinkat(link, "", text, sizeof text - 1) < 0)
            break;
        if (status.st_uid && status.st_uid != geteuid() && status.st_uid != files_owner)
            return refuse(file, "it is another user's link; name the file itself", error);
        char *next = *text == '/' ? pp_strdup(text) : sibling(file->destination, text);
        free(file->destination);
        file->destination = next;
    }
    return true;
}

/* Finds now what would make the final rename fail. */
static bool prepare_replacement(struct pp_output_file *file, const struct stat *older,
                                struct pp_error *error)
{
    struct stat found;
    if (!names_file(file->destination, older))
        return refuse(file, MOVED, error);
    if (eaccess(file->destination, W_OK))
        return fail_with_errno(file, error);

    PP_AUTO(pp_drop_memory) char *folder = sibling(file->destination, ".");
    uid_t user = geteuid();
    if (user && user != older->st_uid && !stat(folder, &found) && (found.st_mode & S_ISVTX) &&
        user != found.st_uid)
        return refuse(file, "it belongs to another user; choose another name", error);
    struct statx extended;
    if (!statx(AT_FDCWD, file->destination, 0, 0, &extended) &&
        (extended.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return refuse(file, "a mounted file cannot be replaced; mount its folder instead", error);
    return check_folder(file, error);
}

/* `checked` is the file that the name led to a moment ago, or NULL for standard output. */
static bool prepare_in_place(struct pp_output_file *file, const struct stat *checked, bool binary,
                             struct pp_error *error)
{
    int fd = file->is_stdout ? STDOUT_FILENO : open(file->name, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return fail_with_errno(file, error);
    file->in_place = fd;
    struct stat opened;
    if (checked && (fstat(fd, &opened) || !pp_same_file(&opened, checked)))
        return refuse(file, MOVED, error);
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
        return refuse(file, "it is not open for writing", error);
    if (binary && isatty(fd))
        return pp_fail(error, PP_ERROR_INPUT,
                       "%s is a terminal and the format is binary; redirect it, or name a file",
                       file->name);
    return true;
}

static bool prepare(struct pp_output_file *file, bool binary, struct pp_error *error)
{
    struct stat status, standard_output;
    if (file->is_stdout)
        return prepare_in_place(file, NULL, binary, error);
    if (!*file->name)
        return pp_fail(error, PP_ERROR_INPUT, "the output's name is empty");
    if (stat(file->name, &status)) {
        if (errno != ENOENT)
            return fail_with_errno(file, error);
        if (!lstat(file->name, &status))
            return refuse(file, "it is a link to a missing file; name that file instead", error);
        file->destination = pp_strdup(file->name);
        return check_folder(file, error);
    }
    /* /dev/stdout may lead to a regular file, which whoever redirected us still holds open. */
    file->is_stdout = !fstat(STDOUT_FILENO, &standard_output) &&
                      pp_same_file(&status, &standard_output) && !S_ISCHR(status.st_mode);
    if (file->is_stdout)
        return prepare_in_place(file, &status, binary, error);
    if (!follow_links(file, status.st_uid, error))
        return false;
    if (S_ISREG(status.st_mode))
        return prepare_replacement(file, &status, error);
    /* A link may have come and gone meanwhile. That to a pipe or a terminal can lead to no name. */
    if (S_ISBLK(status.st_mode) && !names_file(file->destination, &status))
        return refuse(file, MOVED, error);
    free(file->destination);
    file->destination = NULL;
    return prepare_in_place(file, &status, binary, error);
}

struct pp_output_file *pp_output_file_open(const char *path, bool binary, struct pp_error *error)
{
    struct pp_output_file *file = pp_alloc(sizeof *file);
    file->in_place = -1;
    file->is_stdout = !strcmp(path, "-");
    file->name = pp_strdup(file->is_stdout ? "standard output" : path);
    if (!prepare(file, binary, error))
        pp_output_file_drop(&file);
    return file;
}

static void choose_name(struct pp_output_file *file, int attempt)
{
    free(file->name);
    free(file->destination);
    file->name = attempt == 1 ? pp_format("%s%s", file->stem, file->ending)
                              : pp_format("%s-%d%s", file->stem, attempt, file->ending);
    file->destination = pp_strdup(file->name);
}

struct pp_output_file *pp_output_file_open_new(const char *stem, const char *ending,
                                               struct pp_error *error)
{
    struct pp_output_file *file = pp_alloc(sizeof *file);
    file->in_place = -1;
    file->stem = pp_strdup(stem);
    file->ending = pp_strdup(ending);
    choose_name(file, 1);
    if (!check_folder(file, error))
        pp_output_file_drop(&file);
    return file;
}

static bool rename_to_free_name(const char *from, const char *to)
{
    if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE))
        return true;
    if (errno != EINVAL)
        return false;
    /* NFS and many FUSE file systems lack the flag: claim the name first. */
    PP_AUTO(pp_drop_fd) int claim = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return claim >= 0 && !rename(from, to);
}

static bool publish(struct pp_output_file *file, const char *temporary)
{
    if (!file->stem)
        return !rename(temporary, file->destination);
    for (int attempt = 2; !rename_to_free_name(temporary, file->destination); attempt++) {
        if (errno != EEXIST)
            return false;
        choose_name(file, attempt);
    }
    return true;
}

/* Closes `fd`. */
static bool fill(const struct pp_output_file *file, int fd, pp_output_writer *writer,
                 const void *content, struct pp_error *error)
{
    FILE *out = fdopen(fd, "w");
    if (!out) {
        fail_with_errno(file, error);
        close(fd);
        return false;
    }
    bool written = writer(content, out, error);
    if (!written)
        pp_error_wrap(error, "cannot write %s", file->name);
    else if (fflush(out) || ferror(out) || (file->destination && fsync(fd)))
        written = fail_with_errno(file, error);
    if (fclose(out) && written)
        written = fail_with_errno(file, error);
    return written;
}

bool pp_output_file_write(struct pp_output_file *file, pp_output_writer *writer,
                          const void *content, struct pp_error *error)
{
    if (!file->destination) {
        int fd = file->in_place;
        file->in_place = -1;
        return fill(file, fd, writer, content, error);
    }
    PP_AUTO(pp_drop_memory) char *temporary = NULL;
    bool nameless;
    PP_AUTO(pp_drop_fd) int fd = create_temporary(file, &temporary, &nameless);
    if (fd < 0)
        return fail_with_errno(file, error);
    if (!fill(file, fcntl(fd, F_DUPFD_CLOEXEC, 0), writer, content, error)) {
        unlink(temporary);
        return false;
    }
    if (nameless && linkat(AT_FDCWD, pp_fd_path(fd).text, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW))
        return fail_with_errno(file, error);
    return publish(file, temporary) ||
           pp_fail(error, PP_ERROR_SYSTEM, "cannot write %s: %s; its content is kept in %s",
                   file->name, strerror(errno), temporary);
}

const char *pp_output_file_path(const struct pp_output_file *file)
{
    return file->destination ? file->name : NULL;
}

bool pp_output_file_is_stdout(const struct pp_output_file *file)
{
    return file->is_stdout;
}

void pp_output_file_drop(struct pp_output_file **file)
{
    if (!*file)
        return;
    if (!(*file)->is_stdout)
        pp_drop_fd(&(*file)->in_place);
    free((*file)->name);
    free((*file)->destination);
    free((*file)->stem);
    free((*file)->ending);
    free(*file);
    *file = NULL;
}
