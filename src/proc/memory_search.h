/* Reads of a size that is not known beforehand. */
#pragma once

#include "proc/memory.h"

/* A NUL-terminated string, cut to fit. */
bool pp_read_c_string(const struct pp_memory *memory, uint64_t address, char *text,
                      size_t capacity);

/* Finds each place where some bytes occur in a range, through a small buffer. Set the first four
 * fields and zero the rest. The search ends at the first part that cannot be read. */
struct pp_search {
    const struct pp_memory *memory;
    struct pp_range range; /* What is left to read. */
    const void *needle;
    size_t needle_size; /* From 1 to 256. */

    size_t position, filled;
    char buffer[4 * PP_PAGE];
};

bool pp_search_next(struct pp_search *search, uint64_t *address);
