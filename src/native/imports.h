/* libunwind and libelf, which would add a tenth to the memory of every run. */
#pragma once

#include <gelf.h>
#include <libunwind.h>

#include "base/error.h"
#include "base/import.h"

/* Exported for libunwind's own ptrace and core dump accessors, but declared in no header. */
#define unw_search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int unw_search_unwind_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                            unw_proc_info_t *procedure, int with_unwind_info, void *argument);

/* clang-format off */
#define PP_UNWIND_IMPORTS(X) \
    X(unw_create_addr_space) X(unw_set_caching_policy) X(unw_search_unwind_table) \
    X(unw_init_remote) X(unw_step) X(unw_get_reg) X(unw_get_save_loc)
#define PP_ELF_IMPORTS(X) \
    X(elf_version) X(elf_begin) X(elf_memory) X(elf_end) X(elf_nextscn) X(elf_getscn) \
    X(elf_getdata) X(gelf_getshdr) X(gelf_getsym)
/* clang-format on */

extern struct pp_libunwind {
    PP_UNWIND_IMPORTS(PP_IMPORT_FIELD)
} pp_libunwind;
extern struct pp_libelf {
    PP_ELF_IMPORTS(PP_IMPORT_FIELD)
} pp_libelf;

/* Must have succeeded before anything else in this folder is used. */
bool pp_imports_load(struct pp_error *error);
