/* The functions with the most self time, as a short table. */
#pragma once

#include "view/console.h"
#include "view/function_totals.h"

/* `totals` are those of value type `type`. Functions under 1% of the time are left out. */
void pp_function_table_print(const struct pp_console *console, const struct pp_profile *profile,
                             size_t type, const struct pp_function_totals *totals,
                             size_t most_rows);

/* For each stack, its innermost location in the user's own code, or 0. The caller frees it. */
pp_id *pp_own_locations(const struct pp_profile *profile);
