/* One Python process under the sampler, from attaching to letting go. */
#pragma once

#include "sampler/model.h"

/* Attaches and reads every thread once. Its CPU time counts from `cpu_at_start` on the process's
 * clock, or from now if that is negative. `parent` may be NULL. */
struct pp_target *pp_target_open(struct pp_context *context, pid_t pid,
                                 const struct pp_target *parent, int64_t cpu_at_start,
                                 struct pp_error *error);

/* Enters its time up to `time` into the profile. */
void pp_target_settle(struct pp_target *target, int64_t time);

/* Settles it for the last time. Returns where the process's clock stood. */
int64_t pp_target_close(struct pp_target *target, int64_t time);
