#include "proc/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"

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

ssize_t pp_procfs_reread(int fd, char *text, size_t capacity)
{
    ssize_t length = fd < 0 ? -1 : pread(fd, text, capacity - 1, 0);
    text[length < 0 ? 0 : length] = '\0';
    return length;
}

ssize_t pp_procfs_read_start(int directory, const char *path, char *text, size_t capacity)
{
    PP_AUTO(pp_drop_fd) int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    return pp_procfs_reread(fd, text, capacity);
}

const char *pp_procfs_value(const char *text, const char *key)
{
    const size_t length = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) != 0)
            continue;
        const char *colon = line + length + strspn(line + length, " ");
        if (*colon == ':')
            return colon + 1 + strspn(colon + 1, " \t");
    }
    return "";
}

pid_t *pp_procfs_list_ids(int directory, const char *path)
{
    PP_AUTO(pp_drop_fd) int fd = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    PP_AUTO(pp_drop_dir) DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return NULL;
    fd = -1;
    pid_t *ids = NULL;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            arrput(ids, id);
    }
    return ids;
}
