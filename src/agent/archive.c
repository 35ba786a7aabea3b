#include "agent/archive.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/file.h"
#include "base/output_file.h"
#include "profile/pprof.h"

#define PREFIX "pyprof-agent-"
#define ENDING ".pb.gz"
#define DIGITS "[0-9][0-9][0-9]"
/* Exact, so that a copy or a renamed file is its owner's. The time comes first and sorts them. */
#define OWN_NAME                                                                                   \
    PREFIX "[0-9][0-9]" DIGITS DIGITS "T" DIGITS DIGITS "." DIGITS                                 \
           "Z?(.in.+([a-zA-Z0-9_-]))?(-+([0-9]))" ENDING

enum { BLOCK_SIZE = 512, SPARE_SHARE = 10 };

static int has_own_name(const struct dirent *entry)
{
    return !fnmatch(OWN_NAME, entry->d_name, FNM_EXTMATCH);
}

/* 0 for what is not ours after all. */
static int64_t size_on_disk(const char *path)
{
    struct stat status;
    if (lstat(path, &status) || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
        return 0;
    return MAX(status.st_size, status.st_blocks * BLOCK_SIZE);
}

/* Keeps the newest files that fit in `room`, and `newest` in any case. */
static void prune(struct pp_archive *archive, int64_t room, const char *newest)
{
    struct dirent **entries = NULL;
    int count = scandir(archive->folder, &entries, has_own_name, alphasort);
    if (count < 0)
        return;
    int64_t total = archive->size = size_on_disk(newest);
    while (count--) {
        PP_AUTO(pp_drop_memory) struct dirent *entry = entries[count];
        PP_AUTO(pp_drop_memory) char *path = pp_format("%s/%s", archive->folder, entry->d_name);
        int64_t size = strcmp(path, newest) ? size_on_disk(path) : 0;
        total += size;
        if (size && total > room && !unlink(path))
            archive->deleted++;
        else
            archive->size += size;
    }
    free(entries);
}

bool pp_archive_open(struct pp_archive *archive, struct pp_error *error)
{
    PP_AUTO(pp_drop_memory) char *inside = pp_format("%s/.", archive->folder);
    if (!pp_make_folder(archive->folder, 0777) || eaccess(inside, R_OK | W_OK | X_OK))
        return pp_fail(error, PP_ERROR_SYSTEM,
                       "cannot keep profiles in %s: %s; give --output-dir a folder that pyprof may "
                       "write to",
                       archive->folder, strerror(errno));
    prune(archive, INT64_MAX, "");
    return true;
}

static char *stem_for(const struct pp_archive *archive, const struct pp_portion *portion)
{
    struct timespec start = pp_timespec(portion->profile->start_time);
    char date[32];
    strftime(date, sizeof date, "%Y%m%dT%H%M%S", gmtime_r(&start.tv_sec, &(struct tm){0}));
    struct pp_container container = portion->container;
    for (char *c = container.name; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '-')
            *c = '_';
    return pp_format("%s/" PREFIX "%s.%03dZ%s%s", archive->folder, date,
                     (int)(start.tv_nsec / PP_MILLISECOND), *container.name ? ".in." : "",
                     container.name);
}

static bool write_pprof(const void *profile, FILE *out, struct pp_error *error)
{
    return pp_pprof_write(profile, out, error);
}

bool pp_archive_add(struct pp_archive *archive, const struct pp_portion *portion,
                    struct pp_error *error)
{
    pp_make_folder(archive->folder, 0777); /* Someone may have cleaned up. */
    PP_AUTO(pp_drop_memory) char *stem = stem_for(archive, portion);
    PP_AUTO(pp_output_file_drop)
    struct pp_output_file *file = pp_output_file_open_new(stem, ENDING, error);
    if (!file || !pp_output_file_write(file, write_pprof, portion->profile, error)) {
        archive->failed++;
        return false;
    }
    archive->written++;
    archive->size += size_on_disk(pp_output_file_path(file));
    /* With room to spare, so that a large folder is seldom listed. */
    if (archive->size > archive->limit)
        prune(archive, archive->limit - archive->limit / SPARE_SHARE, pp_output_file_path(file));
    return true;
}
