/* On a core for which many threads queue, the sampler would wait as long for a turn as they do. */
#pragma once

#include "sampler/model.h"

enum { PP_CROWD = 16 }; /* Threads, each with a slice of a few milliseconds. */

/* Tells the guest of the cores on which a crowd of the target's hot threads is runnable. */
void pp_find_crowds(struct pp_target *target);
