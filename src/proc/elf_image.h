/* An ELF program or library as it lies in a target's memory. Its exported symbols are there too, so
 * they need no file: it may be deleted, replaced or in another root. */
#pragma once

#include <elf.h>

#include "proc/memory.h"

enum { PP_MAX_SEGMENTS = 64 };

struct pp_elf_segments {
    bool is_32_bit, has_fixed_address;
    uint64_t bias; /* What to add to an address in the file. */
    size_t count;
    Elf64_Phdr items[PP_MAX_SEGMENTS];
};

/* False unless an ELF header that loads something lies at `address`. */
bool pp_elf_segments_read(const struct pp_memory *memory, uint64_t address,
                          struct pp_elf_segments *segments);

struct pp_elf_image {
    const struct pp_memory *memory;
    bool is_32_bit;
    bool is_program; /* Rather than a library. */
    uint64_t bias;
    struct pp_range data;   /* From the first writable segment to the end of the last. */
    struct pp_range zeroed; /* The part of that which the file does not fill: .bss. */
    uint64_t symbols, names, gnu_hash, sysv_hash; /* 0 where there is no such table. */
};

bool pp_elf_image_open(const struct pp_memory *memory, uint64_t address,
                       struct pp_elf_image *image);

/* The address of a symbol that the image defines and exports, or 0. */
uint64_t pp_elf_image_symbol(const struct pp_elf_image *image, const char *name);
