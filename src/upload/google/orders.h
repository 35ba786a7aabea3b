/* Cloud Profiler's online loop: a long poll for each offered series, all on one thread. uploader.h
 * describes the calls. */
#pragma once

#include "upload/google/cloud.h"

struct pp_orders;

/* Filled orders go to `courier`. NULL on failure. */
struct pp_orders *pp_orders_start(const struct pp_upload_options *options,
                                  struct pp_courier *courier, struct pp_error *error);
void pp_orders_stop(struct pp_orders *orders);
void pp_orders_free(struct pp_orders *orders); /* Once stopped. */

void pp_orders_offer(struct pp_orders *orders, uint64_t id, const struct pp_series *series);
void pp_orders_withdraw(struct pp_orders *orders, uint64_t id);
int pp_orders_fd(const struct pp_orders *orders);
bool pp_orders_take(struct pp_orders *orders, struct pp_order *order);
void pp_orders_fill(struct pp_orders *orders, uint64_t id, const struct pp_profile *profile);

/* Polls that failed. It may be called from any thread. */
int64_t pp_orders_failures(struct pp_orders *orders);
