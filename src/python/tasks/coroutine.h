/* A chain of awaits, from a task's coroutine down to whatever has no Python frame. */
#pragma once

#include "python/frames.h"
#include "python/tasks/async_objects.h"

enum pp_awaits {
    PP_AWAITS_SUSPENDED,
    PP_AWAITS_RUNNING, /* Only the outermost frame is given. The others are on a thread's stack. */
    PP_AWAITS_FINISHED,
    PP_AWAITS_FOREIGN, /* Compiled code, such as Cython's: there is no frame to give. */
    PP_AWAITS_TORN,
};

/* Appends to `frames`, outermost first, and stops when that holds PP_MAX_FRAMES. */
enum pp_awaits pp_follow_awaits(struct pp_async_reader *reader, uint64_t coroutine,
                                struct pp_raw_frame **frames);

/* The address of the thread state that is running the coroutine, or garbage. */
uint64_t pp_coroutine_thread(const struct pp_runtime *runtime, uint64_t coroutine);
