/* Where the target's C library keeps a thread's id and core, counted from its pthread_t. */
#pragma once

#include "proc/maps.h"
#include "python/runtime.h"

/* Sets tid_offset and core_offset. `thread` is the newest thread state of the main interpreter. */
void pp_libc_find_thread_fields(const struct pp_process *process, const struct pp_image *images,
                                uint64_t thread, struct pp_runtime *runtime);
