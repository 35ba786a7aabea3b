/* A frame's arguments and local variables. */
#pragma once

#include "python/frames.h"

struct pp_local {
    char *name, *value;
    bool argument;
};

/* Those that have a value, in the order of the code object, as an array. The caller frees it and
 * its texts. It ends early if another call takes the frame's place meanwhile. */
struct pp_local *pp_read_locals(const struct pp_runtime *runtime, const struct pp_raw_frame *frame);
