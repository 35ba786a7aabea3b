/* Sends profiles to Cloud Profiler and Pyroscope from threads of its own, which block every signal.
 * No call here waits for the network, except pp_uploader_stop. Call them from one thread. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"
#include "upload/model.h"

struct pp_uploader;

/* NULL if a setting or a credentials file is unusable. A server that is down is no failure. */
struct pp_uploader *pp_uploader_start(const struct pp_upload_options *options,
                                      struct pp_error *error);

/* Encodes a finished recording and queues it for each destination. */
void pp_uploader_submit(struct pp_uploader *uploader, const struct pp_series *series,
                        const struct pp_profile *profile);

/* Orders: Cloud Profiler picks the moments at which it wants a profile of each offered series.
 * Without `cloud.online` there are none, and these calls do nothing. */

/* Says that a series has processes to profile. Returns an id for it, which is never 0 or reused. */
uint64_t pp_uploader_offer(struct pp_uploader *uploader, const struct pp_series *series);
/* Ends the offer, and cancels its order if that is still unfilled. */
void pp_uploader_withdraw(struct pp_uploader *uploader, uint64_t offer);

/* Readable while an order waits to be taken; -1 if there will be none. */
int pp_uploader_order_fd(const struct pp_uploader *uploader);
bool pp_uploader_take_order(struct pp_uploader *uploader, struct pp_order *order);
/* Answers an offer's order with a whole recording, or declines it with NULL. */
void pp_uploader_fill_order(struct pp_uploader *uploader, uint64_t offer,
                            const struct pp_profile *profile);

enum { PP_MAX_DESTINATIONS = 2 };

/* Returns the number of destinations. This one may be called from any thread. */
size_t pp_uploader_counts(struct pp_uploader *uploader,
                          struct pp_upload_counts counts[PP_MAX_DESTINATIONS]);

/* Cancels all offers, and sends what is queued until `deadline`, a time of pp_now. Returns whether
 * every upload so far has arrived, and logs what has not. The counts stay readable. */
bool pp_uploader_stop(struct pp_uploader *uploader, int64_t deadline);

/* For PP_AUTO. Stops at once, if that is still to do. */
void pp_uploader_drop(struct pp_uploader **uploader);
