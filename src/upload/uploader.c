#include "upload/uploader.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "upload/google/orders.h"
#include "upload/imports.h"
#include "upload/pyroscope.h"

enum { CLOUD, PYROSCOPE };

/* What is not in use is NULL. */
struct pp_uploader {
    struct pp_cloud *cloud;
    struct pp_orders *orders;
    struct pp_pyroscope *pyroscope;
    struct pp_courier *couriers[PP_MAX_DESTINATIONS];
    uint64_t last_offer;
    bool stopped, complete;
};

static bool start_cloud(struct pp_uploader *uploader, const struct pp_upload_options *options,
                        struct pp_error *error)
{
    if (!(uploader->cloud = pp_cloud_new(&options->cloud, error)))
        return false;
    struct pp_destination destination = pp_cloud_destination(uploader->cloud);
    return (uploader->couriers[CLOUD] = pp_courier_new(&destination, options, error)) &&
           (!options->cloud.online ||
            (uploader->orders = pp_orders_start(options, uploader->couriers[CLOUD], error)));
}

static bool start_pyroscope(struct pp_uploader *uploader, const struct pp_upload_options *options,
                            struct pp_error *error)
{
    if (!(uploader->pyroscope = pp_pyroscope_new(&options->pyroscope, error)))
        return false;
    struct pp_destination destination = pp_pyroscope_destination(uploader->pyroscope);
    return (uploader->couriers[PYROSCOPE] = pp_courier_new(&destination, options, error));
}

struct pp_uploader *pp_uploader_start(const struct pp_upload_options *options,
                                      struct pp_error *error)
{
    if (options->ca_file && access(options->ca_file, R_OK)) {
        pp_fail(error, PP_ERROR_INPUT, "cannot read the CA file %s: %s", options->ca_file,
                strerror(errno));
        return NULL;
    }
    struct pp_uploader *uploader = pp_alloc(sizeof *uploader);
    bool cloud = options->cloud.enabled, pyroscope = options->pyroscope.url;
    if (((cloud || pyroscope) && !pp_net_load(error)) ||
        (cloud && !start_cloud(uploader, options, error)) ||
        (pyroscope && !start_pyroscope(uploader, options, error)))
        pp_uploader_drop(&uploader);
    return uploader;
}

void pp_uploader_submit(struct pp_uploader *uploader, const struct pp_series *series,
                        const struct pp_profile *profile)
{
    if (uploader->cloud && !uploader->orders) {
        PP_AUTO(pp_drop_memory) char *description = pp_cloud_describe(series);
        pp_cloud_submit(uploader->couriers[CLOUD], description, "cpu", NULL, profile);
        pp_cloud_submit(uploader->couriers[CLOUD], description, "wall", NULL, profile);
    }
    if (uploader->pyroscope)
        pp_pyroscope_submit(uploader->couriers[PYROSCOPE], series, profile);
}

uint64_t pp_uploader_offer(struct pp_uploader *uploader, const struct pp_series *series)
{
    uploader->last_offer++;
    if (uploader->orders && !uploader->stopped)
        pp_orders_offer(uploader->orders, uploader->last_offer, series);
    return uploader->last_offer;
}

void pp_uploader_withdraw(struct pp_uploader *uploader, uint64_t offer)
{
    if (uploader->orders)
        pp_orders_withdraw(uploader->orders, offer);
}

int pp_uploader_order_fd(const struct pp_uploader *uploader)
{
    return uploader->orders ? pp_orders_fd(uploader->orders) : -1;
}

bool pp_uploader_take_order(struct pp_uploader *uploader, struct pp_order *order)
{
    return uploader->orders && pp_orders_take(uploader->orders, order);
}

void pp_uploader_fill_order(struct pp_uploader *uploader, uint64_t offer,
                            const struct pp_profile *profile)
{
    if (uploader->orders)
        pp_orders_fill(uploader->orders, offer, profile);
}

size_t pp_uploader_counts(struct pp_uploader *uploader,
                          struct pp_upload_counts counts[PP_MAX_DESTINATIONS])
{
    size_t count = 0;
    for (size_t i = 0; i < PP_MAX_DESTINATIONS; i++)
        if (uploader->couriers[i])
            counts[count++] = pp_courier_counts(uploader->couriers[i]);
    if (uploader->orders)
        counts[CLOUD].failures += pp_orders_failures(uploader->orders);
    return count;
}

bool pp_uploader_stop(struct pp_uploader *uploader, int64_t deadline)
{
    if (uploader->stopped)
        return uploader->complete;
    uploader->stopped = uploader->complete = true;
    for (size_t i = 0; i < PP_MAX_DESTINATIONS; i++)
        if (uploader->couriers[i])
            pp_courier_hurry(uploader->couriers[i], deadline);
    if (uploader->orders)
        pp_orders_stop(uploader->orders);
    for (size_t i = 0; i < PP_MAX_DESTINATIONS; i++)
        if (uploader->couriers[i])
            uploader->complete &= pp_courier_finish(uploader->couriers[i]);
    return uploader->complete;
}

void pp_uploader_drop(struct pp_uploader **uploader)
{
    if (!*uploader)
        return;
    pp_uploader_stop(*uploader, 0);
    pp_orders_free((*uploader)->orders);
    for (size_t i = 0; i < PP_MAX_DESTINATIONS; i++)
        pp_courier_free((*uploader)->couriers[i]);
    pp_cloud_free((*uploader)->cloud);
    pp_pyroscope_free((*uploader)->pyroscope);
    free(*uploader);
    *uploader = NULL;
}
