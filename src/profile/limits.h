/* The most that one file may hold. docs/reports.md states them. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

enum {
    PP_MAX_FILE_BYTES = 1 << 30,   /* Also once inflated. */
    PP_MAX_RECORD_BYTES = 4 << 20, /* A sample, a location or a string of pprof. */
    PP_MAX_ENTRIES = 4000000,      /* Strings, functions, mappings, source lines: of each. */
    PP_MAX_DEPTH = 100000,
    PP_MAX_LABELS = 256,             /* On one sample. */
    PP_MAX_TOTAL_FRAMES = 500000000, /* Of all samples together. */
    PP_MAX_CALL_PATHS = 32000000,    /* Distinct stacks, their callers' included; and label sets. */
};

static inline bool pp_within_limit(size_t count, size_t limit, const char *what,
                                   struct pp_error *error)
{
    return count <= limit ||
           pp_fail(error, PP_ERROR_INPUT,
                   "it is past the limit of %zu %s; split it, or record for less long", limit,
                   what);
}
