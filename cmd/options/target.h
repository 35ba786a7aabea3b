/* --pid, --match or a command. Parse with ARGP_IN_ORDER, so that a command keeps its own options.
 */
#pragma once

#include <sys/types.h>

#include "cmd/options/common.h"

struct target_options {
    bool optional; /* Set before parsing, by a command that can do without a target. */
    pid_t pid;     /* At most one of these three is set. */
    const char *match;
    char **command;
    bool subprocesses;
};

extern const struct argp target_argp; /* struct target_options */
