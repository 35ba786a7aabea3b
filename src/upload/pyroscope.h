/* Grafana Pyroscope's Push API. */
#pragma once

#include "profile/profile.h"
#include "upload/courier.h"

struct pp_pyroscope;

/* NULL on failure. */
struct pp_pyroscope *pp_pyroscope_new(const struct pp_pyroscope_options *options,
                                      struct pp_error *error);
void pp_pyroscope_free(struct pp_pyroscope *pyroscope);
struct pp_destination pp_pyroscope_destination(struct pp_pyroscope *pyroscope);

/* Queues each of the recording's types that has any time. */
void pp_pyroscope_submit(struct pp_courier *courier, const struct pp_series *series,
                         const struct pp_profile *profile);
