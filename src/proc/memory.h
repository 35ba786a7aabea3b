/* The one seam through which a target's memory is read. A live process and a test's bytes look
 * alike from here. Remote addresses are integers, so that nobody dereferences one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { PP_PAGE = 4096 }; /* No supported machine has smaller pages. */

struct pp_range {
    uint64_t address;
    uint64_t size;
};

struct pp_memory {
    /* Copies the ranges, in order and back to back, into `into`. Returns how many ranges were
     * copied whole before the first that could not be. */
    size_t (*gather)(void *context, const struct pp_range *ranges, size_t count, void *into);
    void *context;
};

static inline bool pp_read(const struct pp_memory *memory, uint64_t address, void *into,
                           size_t size)
{
    return memory->gather(memory->context, &(struct pp_range){address, size}, 1, into) == 1;
}

/* 0 if the word cannot be read, which ends a walk as a null pointer does. */
static inline uint64_t pp_read_word(const struct pp_memory *memory, uint64_t address)
{
    uint64_t word;
    return pp_read(memory, address, &word, sizeof word) ? word : 0;
}

/* Fields of a struct that has been copied. */
static inline uint64_t pp_u64_at(const void *copy, ptrdiff_t offset)
{
    uint64_t value;
    memcpy(&value, (const char *)copy + offset, sizeof value);
    return value;
}

static inline int32_t pp_i32_at(const void *copy, ptrdiff_t offset)
{
    int32_t value;
    memcpy(&value, (const char *)copy + offset, sizeof value);
    return value;
}
