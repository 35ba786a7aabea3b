/* How to sample. The input of each child is a struct pp_sampler_options. */
#pragma once

#include "cmd/options/common.h"
#include "sampler/sampler.h"

extern const struct argp frames_argp; /* --native, --pause and --tasks. */
extern const struct argp rate_argp;
extern const struct argp duration_argp;
