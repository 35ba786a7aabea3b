#include "tests/fuzz/support/fuzz.h"

#include <ftw.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/resource.h"

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

static char *folder;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_folder(void)
{
    if (folder)
        return folder;
    folder = pp_format("%s/pyprof-fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    REQUIRE(mkdtemp(folder) && !atexit(remove_folder));
    return folder;
}

char *fuzz_text(const void *data, size_t size)
{
    return memcpy(pp_alloc(size + 1), data, size);
}

int fuzz_file_descriptor(void)
{
    static int fd = -1;
    if (fd < 0)
        fd = memfd_create("input", MFD_CLOEXEC);
    return fd;
}

int fuzz_file(const void *data, size_t size)
{
    return fuzz_overwrite(fuzz_file_descriptor(), data, size);
}

int fuzz_overwrite(int fd, const void *data, size_t size)
{
    REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size && !ftruncate(fd, (off_t)size));
    return fd;
}
