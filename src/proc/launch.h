/* A command that pyprof starts, and that runs as if the shell had started it. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/types.h>

#include "base/error.h"

struct pp_launch_options {
    char *const *command;        /* Ends in NULL. The program is looked up in PATH. */
    const sigset_t *signal_mask; /* The one that pyprof was started with. */
    bool stdout_to_stderr;       /* Standard output carries the profile. */
};

struct pp_launch {
    pid_t pid;
    bool ended;
    /* Once it has ended, as a shell reports it: the exit status, 128 plus a fatal signal, 127 for
     * a program that was not found, or 126 for one that cannot run. */
    int status;
};

/* Returns once the exec has happened. The command stays a zombie until pp_launch_reap. */
bool pp_launch_start(struct pp_launch *launch, const struct pp_launch_options *options,
                     struct pp_error *error);

/* Passes on a signal that pyprof received, unless the terminal sent it to the command too. */
void pp_launch_forward(const struct pp_launch *launch, const struct signalfd_siginfo *signal);

/* Whether the command has ended. Does not wait. */
bool pp_launch_reap(struct pp_launch *launch);
