/* What `report` does with a profile that it has read. */
#pragma once

#include "profile/profile.h"

/* Takes a reader's result, and frees the profile. */
void fuzz_views(struct pp_profile *profile, const struct pp_error *error);
