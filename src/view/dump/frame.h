/* One frame of a thread or a task, with its source line and its variables. */
#pragma once

#include "profile/dump.h"
#include "view/console.h"

/* `indent` is that of the heading above it. `remark` ends its first line. */
void pp_dump_print_frame(const struct pp_console *console, const struct pp_dump_frame *frame,
                         int indent, const char *remark);
