/* The asyncio tasks of a dump, each under the task that waits for it. */
#pragma once

#include "profile/dump.h"
#include "view/console.h"

void pp_task_tree_print(const struct pp_console *console, const struct pp_dump *dump,
                        struct pp_dump_process *process);
