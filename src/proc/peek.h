/* The start of an object whose size is not known yet. What probably follows comes along in the same
 * read, since a read costs far more than its bytes do. */
#pragma once

#include <sys/param.h>

#include "proc/memory.h"

enum { PP_MAX_PEEK = 640 };

struct pp_peek {
    const struct pp_memory *memory;
    uint64_t address, size;
    char bytes[PP_MAX_PEEK];
};

/* Copies `least` bytes, and up to `likely` without entering a further page. */
static inline bool pp_peek(struct pp_peek *peek, const struct pp_memory *memory, uint64_t address,
                           size_t least, size_t likely)
{
    const uint64_t rest_of_page = PP_PAGE - 1 - (address + least - 1) % PP_PAGE;
    peek->memory = memory;
    peek->address = address;
    peek->size = MIN(MIN(MAX(likely, least), least + rest_of_page), PP_MAX_PEEK);
    return least <= PP_MAX_PEEK && pp_read(memory, address, peek->bytes, peek->size);
}

/* From the copy if it has those bytes, or else from the target. */
static inline bool pp_peek_read(const struct pp_peek *peek, uint64_t address, void *into,
                                size_t size)
{
    if (size > peek->size || address - peek->address > peek->size - size)
        return pp_read(peek->memory, address, into, size);
    memcpy(into, peek->bytes + (address - peek->address), size);
    return true;
}
