#include "proc/file_memory.h"

#include <unistd.h>

static size_t gather(void *context, const struct pp_range *ranges, size_t count, void *into)
{
    const int fd = (int)(intptr_t)context;
    char *next = into;
    for (size_t i = 0; i < count; next += ranges[i++].size)
        if (pread(fd, next, ranges[i].size, (off_t)ranges[i].address) != (ssize_t)ranges[i].size)
            return i;
    return count;
}

struct pp_memory pp_file_memory(int fd)
{
    return (struct pp_memory){gather, (void *)(intptr_t)fd}; // NOLINT(performance-no-int-to-ptr)
}
