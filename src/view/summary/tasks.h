/* The part of a summary that tells where asyncio tasks spent their time. */
#pragma once

#include "profile/profile.h"
#include "view/page.h"

/* Prints nothing for a profile without the value type `task`. */
void pp_task_summary_print(const struct pp_page *page, const struct pp_profile *profile);
