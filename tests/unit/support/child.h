/* Real processes for unit tests. Paths are relative to the root of the checkout. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "python/runtime.h"

struct child {
    pid_t pid;
    FILE *input, *output;
    char *line;
    size_t capacity;
};

/* The child is meant to exit when its input ends. */
struct child child_start(const char *const *command);
/* Without its newline, and valid until the next call. NULL at the end. */
char *child_read_line(struct child *child);
/* Ends its input and waits. Returns the exit status. */
int child_finish(struct child *child);

/* The path of one that scripts/interpreters names. Skips the test if it is missing, or fails it
 * in CI. */
const char *interpreter_path(const char *name);

/* Opens a process and finds its runtime, or fails the test. */
struct pp_process *attach(pid_t pid, struct pp_runtime *runtime);
