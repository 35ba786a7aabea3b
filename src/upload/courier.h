/* A destination's queue, and the thread that empties it. */
#pragma once

#include "base/error.h"
#include "upload/http.h"
#include "upload/model.h"
#include "upload/parcel.h"

struct pp_destination {
    const char *name;
    /* The server and the account. A spooled parcel goes only where this is the same. */
    const char *identity;
    /* Called on the courier's thread. A parcel from the spool may have any address. */
    struct pp_outcome (*deliver)(void *context, struct pp_http *http,
                                 const struct pp_parcel *parcel);
    void *context;
};

struct pp_courier;

/* NULL on failure. The thread starts once there is a parcel. */
struct pp_courier *pp_courier_new(const struct pp_destination *destination,
                                  const struct pp_upload_options *options, struct pp_error *error);

void pp_courier_add(struct pp_courier *courier, const struct pp_parcel *parcel);
struct pp_upload_counts pp_courier_counts(struct pp_courier *courier);

/* Stopping has two steps, so that all couriers can use the time until the deadline. The second
 * returns whether every parcel has arrived. */
void pp_courier_hurry(struct pp_courier *courier, int64_t deadline);
bool pp_courier_finish(struct pp_courier *courier);
void pp_courier_free(struct pp_courier *courier); /* After both. */
