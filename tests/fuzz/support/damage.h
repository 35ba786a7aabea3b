/* A world as a target's memory, with the changes that an input asks for. */
#pragma once

#include "tests/fuzz/support/world.h"

struct edit {
    enum __attribute__((packed)) {
        EDIT_NONE,
        EDIT_POINT,  /* At object `value`. */
        EDIT_NUMBER, /* `value`, shifted left by `detail`. */
        EDIT_ADD,
        EDIT_COPY,  /* From field `value`. */
        EDIT_BYTES, /* `detail` bytes further on. */
        /* In each repetition of the world, to that one or (`detail`) to the next. After `value`
         * of them, unless that is 0, to nothing. */
        EDIT_LEAD,
        EDIT_KINDS
    } kind;
    uint8_t detail;
    uint16_t field;
    int32_t value;
};

struct damaged {
    struct pp_memory memory;
    const struct world *world;
    /* The world repeats for terabytes, so that huge lengths can be read and chains need no end. */
    bool endless;
    uint8_t bytes[WORLD_SIZE];
    struct lead {
        uint64_t offset, step, repetitions;
    } leads[8];
    size_t lead_count;
    uint64_t reads, bytes_read;
};

void damaged_begin(struct damaged *damaged, const struct world *world, bool endless);
void damaged_edit(struct damaged *damaged, struct edit edit);

/* Starts the account of one step's reading. A step that reads past all reason aborts, which is a
 * limit on time that does not depend on the machine. */
void damaged_next_step(struct damaged *damaged);
