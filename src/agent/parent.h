/* The agent as an application's parent, in three processes:
 *
 *     parent -> sampling side -> command
 *
 * Yama lets only an ancestor read the command's workers, so the sampling side is one. It never
 * reaps the command: however it ends, the command or its zombie passes to the parent, which does
 * nothing but forward signals and wait. */
#pragma once

#include "base/log.h"
#include "proc/launch.h"

enum pp_side {
    PP_SIDE_SAMPLING, /* The command runs, and every signal that could end us is blocked. */
    PP_SIDE_DONE,     /* Exit with the launch's status. */
};

/* Call it before starting any thread. It returns at once in the sampling side, and in the parent
 * when the command has ended. */
enum pp_side pp_parent_run(char *const *command, struct pp_launch *launch, pp_logger *log);

/* For the sampling side: reaps orphans, and returns whether the command has ended. */
bool pp_parent_command_has_ended(pid_t command);
