/* Gzipped pprof, the only stored format. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/profile.h"

/* Writes the samples and only what they refer to. The caller flushes and closes `out`. */
bool pp_pprof_write(const struct pp_profile *profile, FILE *out, struct pp_error *error);

/* Reads pprof from any tool, already inflated. Inlined calls become frames, and times
 * nanoseconds. NULL on failure. */
struct pp_profile *pp_pprof_read(const void *bytes, size_t size, struct pp_error *error);
