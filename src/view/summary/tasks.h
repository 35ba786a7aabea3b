/* The part of a summary that tells where asyncio tasks spent their time. */
#pragma once

#include "profile/profile.h"
#include "view/console.h"

/* Prints nothing for a profile without the value type `task`. */
void pp_task_summary_print(const struct pp_console *console, const struct pp_profile *profile);
