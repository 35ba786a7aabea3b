/* What `pyprof dump` prints. */
#pragma once

#include "profile/dump.h"
#include "view/page.h"

#define PP_SOURCE_CHANGED "[file changed since the process started]"

void pp_dump_print(const struct pp_page *page, const struct pp_dump *dump);
void pp_dump_print_json(FILE *out, const struct pp_dump *dump);
