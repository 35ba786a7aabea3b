/* `report` on an agent's folder, where each container has files of its own. */
#pragma once

#include "profile/filter.h"

/* Whether a profile has a container that the filter picks, if it picks any. The others' files must
 * stay out of a sum altogether, or their durations would dilute it. */
bool containers_wanted_in(const void *filter, const struct pp_profile *profile);

/* Says so if the samples come from several containers, unless the filter asked for those. */
void containers_note_mixture(const struct pp_filter *filter, const struct pp_profile *profile,
                             size_t type, const char *subject);
