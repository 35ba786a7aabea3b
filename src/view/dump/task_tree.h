/* The asyncio tasks of a dump, each under the task that waits for it. */
#pragma once

#include "profile/dump.h"
#include "view/page.h"

void pp_task_tree_print(const struct pp_page *page, const struct pp_dump *dump,
                        struct pp_dump_process *process);
