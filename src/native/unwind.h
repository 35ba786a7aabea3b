/* From a thread's registers and a copy of its stack to its native frames. */
#pragma once

#include "native/library.h"

struct pp_native_frame {
    const struct pp_module *module; /* NULL in generated code. */
    uint64_t address, function; /* The library's own. An outer frame's address is in its call. */
    uint64_t stack_pointer;
    enum pp_role role;
    bool lacks_rule; /* So that the next frame may be a caller further out. */
};

struct pp_native_stack {
    struct pp_native_frame *frames; /* Innermost first; valid until the next unwinding. */
    bool complete;                  /* It reaches the start of the thread. */
};

/* The machine code of one process. Set the first five fields and zero the rest. */
struct pp_unwinder {
    const struct pp_process *process;
    const char *interpreter_path;
    struct pp_library ***libraries; /* The array that all unwinders share. */
    /* Called before each step that takes microseconds, or with `long_job` milliseconds. */
    void (*before_work)(void *context, bool long_job);
    void *context;

    struct pp_unwinder_image {
        struct pp_image image;
        struct pp_module module; /* Opened when a frame first lies in it. */
    } * images;
    int64_t listed_at, patience;
    uint32_t generation; /* Rises when a library has gone, which voids frames kept from before. */
};

/* Copies the stack up to `end`, or if that is 0 as far as it can be read, within a bound. */
void pp_stack_copy_take(struct pp_stack_copy *copy, const struct pp_memory *memory,
                        uint64_t stack_pointer, uint64_t end);
void pp_stack_copy_free(struct pp_stack_copy *copy);

void pp_unwind(struct pp_unwinder *unwinder, struct pp_registers registers,
               const struct pp_stack_copy *copy, int64_t now, struct pp_native_stack *stack);

void pp_unwinder_free(struct pp_unwinder *unwinder);
