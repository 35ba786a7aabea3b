/* The regular expressions that users type: POSIX extended ones. */
#pragma once

#include <regex.h>

#include "base/error.h"

/* On success the caller frees `regex` with regfree. */
bool pp_pattern_compile(regex_t *regex, const char *pattern, struct pp_error *error);
bool pp_pattern_check(const char *pattern, struct pp_error *error);
