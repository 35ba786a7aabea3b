/* The life of what all targets share. Both calls belong on the thread that reads the targets. */
#pragma once

#include "sampler/model.h"
#include "sampler/sampler.h"

void pp_context_begin(struct pp_context *context, const struct pp_sampler_options *options);
/* After the last target was closed. The ledger and the quality stay. */
void pp_context_end(struct pp_context *context);
