/* A target's memory, made of blocks that a test fills. Reading outside them fails. */
#pragma once

#include "proc/memory.h"

struct fake_memory {
    struct pp_memory memory;
    size_t gathers; /* How many calls it has served. */
    /* If set, runs before each call, so that a test can change the target under its reader. */
    void (*before_gather)(struct fake_memory *fake);
    void *user;

    struct fake_block *blocks;
    uint64_t next_address;
};

struct fake_memory *fake_memory_new(void);
void fake_memory_free(struct fake_memory *fake);

/* Zeroed bytes at an address of its choice, a multiple of 16. As on a real machine, the rest of
 * their pages can be read too; the page after those cannot. */
uint64_t fake_alloc(struct fake_memory *fake, size_t size);
/* Exactly these zeroed bytes. */
void fake_map(struct fake_memory *fake, uint64_t address, size_t size);
/* Removes the block that holds `address`. */
void fake_unmap(struct fake_memory *fake, uint64_t address);

/* These abort outside a block. */
void fake_write(struct fake_memory *fake, uint64_t address, const void *bytes, size_t size);
void fake_write_u64(struct fake_memory *fake, uint64_t address, uint64_t value);
void fake_write_i32(struct fake_memory *fake, uint64_t address, int32_t value);
void fake_write_u8(struct fake_memory *fake, uint64_t address, uint8_t value);
uint64_t fake_copy(struct fake_memory *fake, const void *bytes,
                   size_t size); /* Into a new block. */
