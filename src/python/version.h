/* Which release of CPython a target runs. */
#pragma once

#include "proc/memory.h"

struct pp_version {
    uint8_t major, minor, micro;
    uint8_t level; /* 0xa alpha, 0xb beta, 0xc candidate, or PP_FINAL. */
    uint8_t serial;
    bool free_threaded;
};

enum { PP_FINAL = 0xf };

struct pp_version pp_version_from_hex(uint32_t hex); /* PY_VERSION_HEX */

/* Parses what sys.version holds, such as "3.10.13 (main, ...) [GCC 12.2.0]". */
bool pp_version_parse(const char *text, struct pp_version *version);

/* Finds that text among an interpreter's variables, where its start-up leaves a copy. */
bool pp_version_search(const struct pp_memory *memory, struct pp_range variables,
                       struct pp_version *version);

/* "3.11.2", "3.14.0t" or "3.15.0rc2". */
void pp_version_format(const struct pp_version *version, char *text, size_t capacity);
