/* The functions that a library offers to Python. Their table entries (PyMethodDef) hold a name and
 * an address, and so name them even in a stripped file. */
#pragma once

#include "proc/memory.h"

struct pp_method_entry {
    uint64_t key;   /* Where the function starts, from the start of `code`. */
    uint64_t value; /* Where its name lies, likewise. */
};

/* Searches `data` for entries that point into `code`. Returns a hash table for hmfree. */
struct pp_method_entry *pp_builtins_find(const struct pp_memory *memory, struct pp_range data,
                                         struct pp_range code);
