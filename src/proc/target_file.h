/* A file by a name that a target gave, such as a source file. The name may be a trap, so the file
 * is looked up as the target would, with the target's rights and not with ours. */
#pragma once

#include "proc/process.h"

/* A read-only descriptor, or -1. Links and ".." stay within the target's root, and a relative path
 * starts at its working directory. Opens only regular files, and none of /proc or /sys. */
int pp_target_file_open(const struct pp_process *process, const char *path);

/* A text that is the same for two processes only if every path opens the same for both. The caller
 * frees it. NULL if the process is out of reach. */
char *pp_target_file_view(const struct pp_process *process);
