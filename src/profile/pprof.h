/* Gzipped pprof, the only stored format. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/profile.h"

/* Writes the samples and only what they refer to. The caller flushes and closes `out`. */
bool pp_pprof_write(const struct pp_profile *profile, FILE *out, struct pp_error *error);
