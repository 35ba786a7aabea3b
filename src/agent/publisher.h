/* Between the recorder and the uploader: each container is a series of its own, which gets that
 * container's windows and records what Cloud Profiler orders. */
#pragma once

#include "agent/recorder.h"
#include "upload/uploader.h"

struct pp_publisher {
    struct pp_uploader *uploader;
    struct pp_recorder *recorder;
    /* Without a service, a container's is named after its pod, and any other `fallback`. */
    struct pp_series series;
    const char *fallback;
    struct pp_offer **offers;
};

void pp_publisher_submit(struct pp_publisher *publisher, const struct pp_portion *portion);

/* Offers the containers that have targets, and withdraws the others. */
void pp_publisher_update_offers(struct pp_publisher *publisher);

/* When the uploader's order descriptor is readable. */
void pp_publisher_take_orders(struct pp_publisher *publisher);

/* After the recorder has finished. */
void pp_publisher_drop(struct pp_publisher *publisher);

/* A pod's name without what differs between its replicas: "shop-7d9c5b6f4-x2k8q" gives "shop".
 * The caller frees it. */
char *pp_workload_name(const char *host);
