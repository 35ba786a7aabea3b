/* The memory of a small, healthy Python program in each known layout, for a fuzzer to damage. It
 * has threads, frames, values of every kind that `dump` prints, and tasks that wait in every way.
 */
#pragma once

#include "python/runtime.h"
#include "python/version.h"

enum { WORLD_SIZE = 1 << 17, WORLD_THREAD_ID = 7, WORLD_PTHREAD = 0x7f001000, WORLD_DEPTH = 5 };
#define WORLD_START (UINT64_C(1) << 40)

struct world {
    struct pp_version version;
    struct pp_runtime runtime; /* With no heap yet. */
    uint8_t bytes[WORLD_SIZE];
    size_t used;
    /* Arrays of the places where damage matters. */
    uint64_t *objects;
    struct pp_range *fields;
    uint64_t innermost_task;
};

size_t world_count(void);
const struct world *world_get(size_t index);
/* A world of the caller's own, to add to. It starts with zeroes. */
void world_build(struct world *world, size_t index);
