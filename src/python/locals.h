/* A frame's arguments and local variables. */
#pragma once

#include "proc/page_cache.h"
#include "proc/ration.h"
#include "python/frames.h"

struct pp_local {
    char *name, *value;
    bool argument;
};

/* For the frames of one thread state, which may be running. It must not be moved. */
struct pp_locals_reader {
    struct pp_runtime runtime; /* A copy, whose heap is `pages`. */
    struct pp_page_cache *pages;
    struct pp_ration ration;
    struct pp_memory rationed;
    uint64_t thread_state;
    bool running; /* The caller sets it if it knows. A few looks can miss that. */
    const struct pp_frame *frames;
    struct {
        uint64_t key; /* A frame's address. */
        size_t value;
    } * depths;
};

/* `frames` are root first, as a walk found them. */
void pp_locals_open(struct pp_locals_reader *reader, const struct pp_runtime *runtime,
                    uint64_t thread_state, const struct pp_frame *frames, size_t count);
void pp_locals_close(struct pp_locals_reader *reader);

/* Those that have a value, in the order of the code object, as an array. The caller frees it and
 * its texts. One that does not hold still reads <changing>, and all read <returned> once the call
 * is over. */
struct pp_local *pp_locals_read(struct pp_locals_reader *reader, size_t depth);
