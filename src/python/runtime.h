/* The CPython runtime inside a process. */
#pragma once

#include "proc/process.h"
#include "python/layout.h"
#include "python/str_hash.h"

struct pp_runtime {
    struct pp_layout layout;
    const struct pp_memory *heap; /* For objects; the process owns it. */
    uint64_t address;             /* Of _PyRuntime. */
    uint64_t code_type;           /* Of PyCode_Type. */
    char version[24];             /* "3.11.2", or "3.14.0t" for a free-threaded build. */
    char path[256]; /* Of the file that holds the interpreter, as the target sees it. */

    /* How the target hashes a str. Without that, a dict is searched entry by entry. */
    struct pp_str_hash str_hash;

    /* The static types of int, list, tuple, bytes, str and dict, as far as they have been met. */
    uint64_t builtin_types[6];

    /* From a thread's pthread_t, or PP_ABSENT where the C library does not tell. */
    int32_t tid_offset;  /* To its id in the target's PID namespace, an int. */
    int32_t core_offset; /* To rseq's cpu_id, an int: the core on which it last ran its own code. */
};

static inline struct pp_range pp_core_field(const struct pp_runtime *runtime, uint64_t pthread)
{
    return (struct pp_range){pthread + (uint64_t)runtime->core_offset, sizeof(int32_t)};
}

/* Finds the runtime that has an interpreter. NOT_PYTHON is worth a retry in a process that is
 * starting; UNSUPPORTED names the version or build. Safe to call from several threads. */
bool pp_runtime_find(const struct pp_process *process, struct pp_runtime *runtime,
                     struct pp_error *error);

/* The quick way for a forked process, which has its runtime where its parent does. */
bool pp_runtime_inherit(const struct pp_process *process, const struct pp_runtime *parents,
                        struct pp_runtime *runtime);
