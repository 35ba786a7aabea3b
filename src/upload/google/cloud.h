/* Google Cloud Profiler's API. */
#pragma once

#include "profile/profile.h"
#include "upload/courier.h"

/* Its credentials, project and token. The courier and the long polls have one each. */
struct pp_cloud;

/* NULL on failure. */
struct pp_cloud *pp_cloud_new(const struct pp_cloud_options *options, struct pp_error *error);
void pp_cloud_free(struct pp_cloud *cloud);
struct pp_destination pp_cloud_destination(struct pp_cloud *cloud);

/* A series in the API's terms, as JSON text for the caller to free. */
char *pp_cloud_describe(const struct pp_series *series);

/* Queues "cpu" or "wall" of a recording: as the profile called `name`, or with NULL offline. */
void pp_cloud_submit(struct pp_courier *courier, const char *series, const char *type,
                     const char *name, const struct pp_profile *profile);

/* Starts a CreateProfile, after waiting for a token if need be. NULL sets `outcome`. */
struct pp_http_call *pp_cloud_begin_poll(struct pp_cloud *cloud, struct pp_http *http,
                                         const char *series, struct pp_outcome *outcome);
struct pp_outcome pp_cloud_end_poll(struct pp_cloud *cloud, struct pp_http *http,
                                    struct pp_http_call *call, struct pp_wanted_profile *wanted);
