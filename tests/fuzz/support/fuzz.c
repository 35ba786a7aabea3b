#include "tests/fuzz/support/fuzz.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/resource.h"

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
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
    const int fd = fuzz_file_descriptor();
    REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size && !ftruncate(fd, (off_t)size));
    return fd;
}
