/* The small text files of /proc. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The whole file as a string, which the caller frees; NULL and errno on failure. */
char *pp_procfs_read(int directory, const char *name);

/* As much of it as fits, with no allocation; the second from a file that is kept open. They return
 * the length, or -1 with an empty text. */
ssize_t pp_procfs_read_start(int directory, const char *path, char *text, size_t capacity);
ssize_t pp_procfs_reread(int fd, char *text, size_t capacity);

/* What follows "KEY:" at the start of a line, as in `status` and `sched`; "" if there is no such
 * line. */
const char *pp_procfs_value(const char *text, const char *key);

/* The numeric names in a directory such as /proc or /proc/PID/task, as an array to free. */
pid_t *pp_procfs_list_ids(int directory, const char *path);
