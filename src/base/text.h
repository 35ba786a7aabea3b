/* Text that comes from a target or a user, and text for people to read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

bool pp_text_is_utf8(const char *text);

/* A copy in which each byte that is not UTF-8 reads \xNN. The caller frees it. */
char *pp_text_escape(const char *text);

/* The same, and safe on a terminal: control characters, which start every escape sequence, and
 * characters that reorder or break a line read \xNN or \uNNNN. The caller frees it. */
char *pp_text_scrub(const char *text);

/* The terminal columns that scrubbed text takes. */
size_t pp_text_width(const char *text);

/* Scrubs, and keeps the end that fits in `columns` (at least 3) after "...": in a path or a
 * qualified name, the end says most. The caller frees it. */
char *pp_text_fit(const char *text, size_t columns);

/* A positive number of seconds, or a number with a unit: "10", "1.5", "500ms", "2m", "1h". */
bool pp_parse_duration(const char *text, int64_t *duration, struct pp_error *error);

/* A positive number of bytes, or a number with a binary unit: "500K", "256M", "1.5 GiB", "2gb". */
bool pp_parse_size(const char *text, int64_t *size, struct pp_error *error);

/* Returned by value, so that `pp_time_text(t).text` can be an argument of printf. */
struct pp_short_text {
    char text[32];
};

/* About three digits and a unit: "0.840 ms", "12.5 ms", "3.20 s", "2m 05s", "1h 30m". */
struct pp_short_text pp_time_text(int64_t nanoseconds);
