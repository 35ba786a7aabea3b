/* Tells, in constant space, that a walk along pointers goes in a circle. It notices within three
 * times the steps that closed the circle. Start with zeroes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pp_cycle {
    uint64_t landmark; /* Moves at each power of two. */
    uint64_t steps;
};

/* `address` is not 0. */
static inline bool pp_cycle_closes(struct pp_cycle *cycle, uint64_t address)
{
    if (address == cycle->landmark)
        return true;
    if (!(cycle->steps & (cycle->steps - 1)))
        cycle->landmark = address;
    cycle->steps++;
    return false;
}
