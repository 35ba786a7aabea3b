/* The table that `report` prints: one profile, or its changes from a base. */
#pragma once

#include "view/console.h"
#include "view/view.h"

struct pp_table_options {
    bool by_line, by_total;
    size_t rows;        /* 0 for all. */
    size_t averaged;    /* The profile is a sum of this many, to be shown as their mean; or 1. */
    int64_t unfiltered; /* Its total before any filter. */
};

void pp_report_table_print(const struct pp_console *console, const struct pp_view *view,
                           const struct pp_table_options *options);
