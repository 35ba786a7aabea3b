/* A span in the layout of Go's CPU profile, which scrapers expect: samples/count, then one time. */
#pragma once

#include "agent/recorder.h"

/* Of one container, or with NULL of all. It is valid even without a target. */
struct pp_profile *pp_scraped_profile(const struct pp_span *span, const char *type,
                                      const char *container, int64_t period);
