/* A file of machine code, and what has been learnt about its instructions. Processes that map the
 * same file share this, so addresses here are the file's own: without the load bias. */
#pragma once

#include "native/builtins.h"
#include "native/rule.h"
#include "native/symbol_table.h"
#include "proc/maps.h"

enum pp_role {
    PP_ROLE_NAMED,
    PP_ROLE_NAMELESS,
    PP_ROLE_BUILTIN,  /* Python calls it by name. */
    PP_ROLE_PLUMBING, /* It only passes a call on. */
    PP_ROLE_EVAL_LOOP,
};

/* One instruction. */
struct pp_site {
    uint64_t key;
    uint64_t function; /* Where that starts; the instruction itself if nothing tells. */
    struct pp_rule rule;
    enum pp_role role;
};

struct pp_library {
    char *path;
    dev_t device;
    ino_t inode;
    char build_id[2 * 32 + 1]; /* In hexadecimal, or empty. */
    struct pp_range code, data;
    uint64_t code_offset; /* In the file. */
    uint64_t frame_index; /* .eh_frame_hdr, or 0. */
    bool is_interpreter, is_libc;
    int users;

    bool has_read_names;
    struct pp_symbol_table symbols;
    struct pp_method_entry *builtins;
    struct pp_site *sites;
    struct {
        uint64_t key;
        uint32_t value;
    } * notes; /* The caller's, by address. */
};

/* A library as one process has loaded it. */
struct pp_module {
    const struct pp_process *process;
    struct pp_region head; /* Its `path` is the library's. */
    uint64_t bias;
    struct pp_library *library;
};

/* `libraries` is the array of those in use, which both keep up to date. */
bool pp_module_open(struct pp_library ***libraries, const struct pp_process *process,
                    const struct pp_region *head, struct pp_module *module);
void pp_module_close(struct pp_library ***libraries, struct pp_module *module);

/* NULL unless it is known already. Both pointers are valid until the next pp_module_study. */
const struct pp_site *pp_library_site(struct pp_library *library, uint64_t address);
/* Takes tens of microseconds, and milliseconds while the library has not read its names. */
const struct pp_site *pp_module_study(const struct pp_module *module, uint64_t address);

/* The name of the function that holds a site, or NULL. The caller frees it. */
char *pp_module_name(const struct pp_module *module, uint64_t address, uint64_t function);
