/* What only the file of a 64-bit ELF image tells: its sections, and symbols that it does not
 * export. The tables are streamed, because those of a program that proves not to be Python can be
 * huge, and libelf would read each whole. */
#pragma once

#include "proc/memory.h"

struct pp_elf_file {
    const struct pp_memory *contents;
    struct pp_range sections, section_names, symbols, names; /* Empty if stripped. */
};

bool pp_elf_file_open(const struct pp_memory *contents, struct pp_elf_file *file);

/* Both return an address before the load bias is added, or 0. */
uint64_t pp_elf_file_section(const struct pp_elf_file *file, const char *name);
uint64_t pp_elf_file_symbol(const struct pp_elf_file *file, const char *name);
