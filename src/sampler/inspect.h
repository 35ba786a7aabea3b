/* One look at every thread: the sampler's first reading of its targets, and nothing after it. */
#pragma once

#include "profile/dump.h"
#include "sampler/sampler.h"

/* Of the options, only those that choose targets and kinds of frame count. It runs on the caller's
 * thread and changes that thread's scheduling, so start no process afterwards. The caller drops
 * the dump, also after a failure. */
bool pp_inspect(const struct pp_sampler_options *options, bool with_locals, struct pp_dump *dump,
                struct pp_error *error);
