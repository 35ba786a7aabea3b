/* A stack that really existed, from a thread that is never stopped. */
#pragma once

#include "sampler/model.h"

/* Reads the main interpreter's GIL into the target. If one thread keeps holding it, that thread's
 * stack comes along in the same call. */
bool pp_capture_gil(struct pp_target *target);

enum pp_capture_result {
    PP_CAPTURE_DONE,
    /* It took the GIL after this tick began. What it was last seen doing is the better answer. */
    PP_CAPTURE_MOVED_ON,
};

/* Sets the thread's `stack`, `runs_python`, `core` and `collection`. What cannot be read becomes
 * a marker frame. With `may_hop`, the sampler moves to the thread's core if it has to. */
enum pp_capture_result pp_capture(struct pp_target *target, struct pp_thread *thread, bool may_hop,
                                  int64_t now);
