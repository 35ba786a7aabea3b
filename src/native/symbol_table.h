/* The functions that an ELF file names. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pp_symbol {
    uint64_t start;
    uint32_t size;
    uint32_t name; /* An offset into `names`. */
};

struct pp_symbol_table {
    struct pp_symbol *symbols; /* An array in order of address. */
    char *names;
    bool is_full; /* From .symtab, and so not only what the file exports. */
};

/* Both replace what the table holds, if the file has a better one. Nothing is mapped, so a file
 * that shrinks meanwhile does no harm. */
void pp_symbol_table_read_file(struct pp_symbol_table *table, int fd);
void pp_symbol_table_read_bytes(struct pp_symbol_table *table, char *bytes, size_t size);

/* The function that holds the address, or NULL. */
const struct pp_symbol *pp_symbol_table_find(const struct pp_symbol_table *table, uint64_t address);

void pp_symbol_table_free(struct pp_symbol_table *table);
