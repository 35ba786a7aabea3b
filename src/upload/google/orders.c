#include "upload/google/orders.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/containers.h"
#include "upload/backoff.h"
#include "upload/journal.h"
#include "upload/worker.h"

#define LEAST_POLL_INTERVAL PP_SECOND /* However fast the server answers. */
#define PAUSE_AFTER_REFUSAL (60 * PP_SECOND)

/* Only the thread frees one, so it can use `series` and `poll` without the lock. */
struct offer {
    uint64_t id;
    char *series;
    enum { ASKING, ORDERED, RECORDING, WITHDRAWN } state;
    struct pp_wanted_profile wanted;
    struct pp_http_call *poll;
    int64_t next_poll;
    struct pp_backoff backoff;
};

struct pp_orders {
    struct pp_courier *courier;
    struct pp_worker worker;
    int ready; /* An eventfd. */
    _Atomic int64_t failures;
    /* The thread's. */
    struct pp_cloud *cloud;
    struct pp_http *http;
    struct pp_journal journal;

    pthread_mutex_t lock;
    struct offer **offers;
    bool stopping;
};

static void note_failure(struct pp_orders *orders, struct offer *offer, struct pp_outcome outcome)
{
    bool not_our_turn = outcome.status == 409;
    if (!not_our_turn && !orders->stopping) {
        orders->failures++;
        pp_journal_record(&orders->journal, &outcome);
    }
    /* Even a refusal ends, once somebody enables the API or grants the role. */
    if (outcome.verdict == PP_REFUSED)
        offer->backoff.ceiling = MAX(offer->backoff.ceiling, PAUSE_AFTER_REFUSAL);
    if (not_our_turn)
        offer->backoff.ceiling = MIN(offer->backoff.ceiling, PAUSE_AFTER_REFUSAL / 2);
    offer->next_poll = pp_now() + pp_backoff_next(&offer->backoff, outcome.delay);
}

static void end_poll(struct pp_orders *orders, struct offer *offer)
{
    struct pp_outcome outcome =
        pp_cloud_end_poll(orders->cloud, orders->http, offer->poll, &offer->wanted);
    offer->poll = NULL;
    if (offer->state == WITHDRAWN)
        return;
    if (outcome.verdict != PP_ACCEPTED) {
        note_failure(orders, offer, outcome);
        return;
    }
    pp_journal_record(&orders->journal, &outcome);
    offer->backoff.ceiling = 0;
    offer->state = ORDERED;
    eventfd_write(orders->ready, 1);
}

/* Lets go of the lock, since it may have to wait for a token. */
static void begin_poll(struct pp_orders *orders, struct offer *offer)
{
    struct pp_outcome outcome;
    pthread_mutex_unlock(&orders->lock);
    offer->poll = pp_cloud_begin_poll(orders->cloud, orders->http, offer->series, &outcome);
    pthread_mutex_lock(&orders->lock);
    offer->next_poll = pp_now() + LEAST_POLL_INTERVAL;
    if (offer->poll)
        return;
    note_failure(orders, offer, outcome);
    PP_EACH (other, orders->offers) /* They would all ask for the same token. */
        (*other)->next_poll = MAX((*other)->next_poll, offer->next_poll);
}

/* Ends the polls that are over. Returns the offer whose poll is due first, if any is. */
static struct offer *review(struct pp_orders *orders)
{
    struct offer *next = NULL;
    for (ptrdiff_t i = arrlen(orders->offers); i--;) {
        struct offer *offer = orders->offers[i];
        if (orders->stopping)
            offer->state = WITHDRAWN;
        if (offer->poll && (offer->state == WITHDRAWN || pp_http_is_done(offer->poll)))
            end_poll(orders, offer);
        if (offer->state == WITHDRAWN) {
            free(offer->series);
            free(offer);
            arrdelswap(orders->offers, i);
        } else if (offer->state == ASKING && !offer->poll &&
                   (!next || offer->next_poll < next->next_poll)) {
            next = offer;
        }
    }
    return next;
}

static void *run(void *argument)
{
    struct pp_orders *orders = argument;
    pthread_mutex_lock(&orders->lock);
    for (struct offer *next; next = review(orders), !orders->stopping;) {
        int64_t due = next ? next->next_poll : INT64_MAX;
        if (due <= pp_now()) {
            begin_poll(orders, next);
            continue;
        }
        pthread_mutex_unlock(&orders->lock);
        pp_http_wait(orders->http, due);
        pthread_mutex_lock(&orders->lock);
    }
    pthread_mutex_unlock(&orders->lock);
    return NULL;
}

struct pp_orders *pp_orders_start(const struct pp_upload_options *options,
                                  struct pp_courier *courier, struct pp_error *error)
{
    struct pp_cloud *cloud = pp_cloud_new(&options->cloud, error);
    if (!cloud)
        return NULL;
    struct pp_orders *orders = pp_alloc(sizeof *orders);
    orders->courier = courier;
    orders->cloud = cloud;
    orders->http = pp_http_new(options->ca_file);
    orders->journal =
        (struct pp_journal){.log = options->log, .destination = pp_cloud_destination(cloud).name};
    pthread_mutex_init(&orders->lock, NULL);
    orders->ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int failure =
        orders->ready < 0 ? errno : pp_worker_start(&orders->worker, "pyprof-orders", run, orders);
    if (!failure)
        return orders;
    pp_fail(error, PP_ERROR_SYSTEM, "cannot start to wait for orders: %s", strerror(failure));
    pp_orders_free(orders);
    return NULL;
}

void pp_orders_stop(struct pp_orders *orders)
{
    pthread_mutex_lock(&orders->lock);
    orders->stopping = true;
    pthread_mutex_unlock(&orders->lock);
    pp_http_set_deadline(orders->http, 0);
    pp_worker_join(&orders->worker);
}

void pp_orders_free(struct pp_orders *orders)
{
    if (!orders)
        return;
    arrfree(orders->offers);
    pp_drop_fd(&orders->ready);
    pp_http_free(orders->http);
    pp_cloud_free(orders->cloud);
    free(orders);
}

static struct offer *find(struct pp_orders *orders, uint64_t id)
{
    PP_EACH (offer, orders->offers)
        if ((*offer)->id == id)
            return *offer;
    return NULL;
}

static void unlock_and_wake(struct pp_orders *orders)
{
    pthread_mutex_unlock(&orders->lock);
    pp_http_wake(orders->http);
}

void pp_orders_offer(struct pp_orders *orders, uint64_t id, const struct pp_series *series)
{
    struct offer *offer = pp_alloc(sizeof *offer);
    *offer = (struct offer){
        .id = id, .series = pp_cloud_describe(series), .backoff = {PP_SECOND, 600 * PP_SECOND}};
    pthread_mutex_lock(&orders->lock);
    arrput(orders->offers, offer);
    unlock_and_wake(orders);
}

void pp_orders_withdraw(struct pp_orders *orders, uint64_t id)
{
    pthread_mutex_lock(&orders->lock);
    struct offer *offer = find(orders, id);
    if (offer)
        offer->state = WITHDRAWN;
    unlock_and_wake(orders);
}

int pp_orders_fd(const struct pp_orders *orders)
{
    return orders->ready;
}

bool pp_orders_take(struct pp_orders *orders, struct pp_order *order)
{
    int waiting = 0;
    pthread_mutex_lock(&orders->lock);
    PP_EACH (offer, orders->offers) {
        if ((*offer)->state == ORDERED && !waiting++) {
            (*offer)->state = RECORDING;
            *order = (struct pp_order){(*offer)->id, (*offer)->wanted.duration};
        }
    }
    if (waiting <= 1)
        eventfd_read(orders->ready, &(eventfd_t){0});
    pthread_mutex_unlock(&orders->lock);
    return waiting;
}

void pp_orders_fill(struct pp_orders *orders, uint64_t id, const struct pp_profile *profile)
{
    pthread_mutex_lock(&orders->lock);
    struct offer *offer = find(orders, id);
    if (offer && offer->state == RECORDING) {
        if (profile)
            pp_cloud_submit(orders->courier, offer->series, offer->wanted.type, offer->wanted.name,
                            profile);
        offer->state = ASKING;
    }
    unlock_and_wake(orders);
}

int64_t pp_orders_failures(struct pp_orders *orders)
{
    return orders->failures;
}
