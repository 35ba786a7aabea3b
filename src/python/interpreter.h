/* Interpreters, their thread states, the GIL and the collector. The lists change under locks that
 * we cannot take, so every entry is checked and every walk is the caller's to bound. */
#pragma once

#include "python/runtime.h"

struct pp_interpreter {
    uint64_t address, next, id;
    /* The parts to read in order to decode the GIL's and the collector's state. */
    struct pp_range gil, gc;
};

struct pp_thread_state {
    uint64_t address, next, id;
    uint64_t pthread;
    pid_t native_id; /* In the target's PID namespace; 0 where it is not recorded. */
    bool has_frames;
    uint64_t c_stack;       /* An address in the C stack of the thread that runs it, or 0. */
    struct pp_range frames; /* The part of its newest data-stack chunk that is in use, if any. */
};

struct pp_gil {
    bool enabled, locked;
    uint64_t last_holder; /* A thread state. It holds the GIL if that is locked. */
    uint64_t switches;    /* Rises when another thread takes it. */
};

struct pp_collection {
    bool running;
    int generation; /* -1 if unknown. */
    uint64_t frame; /* The one that set it off, or 0 if unknown. */
};

/* These change all the time, so `memory` should be the process's `stacks`. */
uint64_t pp_first_interpreter(const struct pp_runtime *runtime, const struct pp_memory *memory);
bool pp_is_finalizing(const struct pp_runtime *runtime, const struct pp_memory *memory);
bool pp_is_collecting(const struct pp_runtime *runtime, const struct pp_memory *memory,
                      const struct pp_interpreter *interpreter);
bool pp_read_interpreter(const struct pp_runtime *runtime, const struct pp_memory *memory,
                         uint64_t address, struct pp_interpreter *interpreter,
                         uint64_t *first_thread_state);
/* Fails unless a thread state of that interpreter is there. */
bool pp_read_thread_state(const struct pp_runtime *runtime, const struct pp_memory *memory,
                          uint64_t interpreter, uint64_t address, struct pp_thread_state *state);

struct pp_gil pp_decode_gil(const struct pp_layout *layout, const uint8_t *bytes);
struct pp_collection pp_decode_collection(const struct pp_layout *layout, const uint8_t *bytes);
