#include "proc/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/resource.h"

char *pp_procfs_read(int directory, const char *name)
{
    PP_AUTO(pp_drop_fd) int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char *text = NULL;
    for (size_t size = 0, capacity = 0;;) {
        if (size == capacity) {
            capacity = capacity ? capacity * 2 : 2048;
            text = pp_realloc(text, capacity);
        }
        const ssize_t count = read(fd, text + size, capacity - size);
        if (count < 0) {
            free(text);
            return NULL;
        }
        if (count == 0) {
            text[size] = '\0';
            return text;
        }
        size += count;
    }
}

const char *pp_procfs_value(const char *text, const char *key)
{
    const size_t length = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return "";
}
