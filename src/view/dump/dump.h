/* What `pyprof dump` prints. */
#pragma once

#include "profile/dump.h"
#include "view/console.h"

void pp_dump_print(const struct pp_console *console, const struct pp_dump *dump);
void pp_dump_print_json(FILE *out, const struct pp_dump *dump);
