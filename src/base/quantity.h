/* Times, sizes and shares, as people type and read them. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

/* A positive number of seconds, or a number with a unit: "10", "1.5", "500ms", "2m", "1h". */
bool pp_parse_duration(const char *text, int64_t *duration, struct pp_error *error);

/* A positive number of bytes, or a number with a binary unit: "500K", "256M", "1.5 GiB", "2gb". */
bool pp_parse_size(const char *text, int64_t *size, struct pp_error *error);

/* About three digits and a unit: "0.840 ms", "12.5 ms", "3.20 s", "2m 05s", "1h 30m". */
struct pp_short_text pp_time_text(int64_t nanoseconds);

static inline double pp_percent(double part, double whole)
{
    return whole == 0 ? 0 : 100 * part / whole;
}
