#include "upload/courier.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "upload/backoff.h"
#include "upload/queue.h"
#include "upload/worker.h"

enum { MAX_STRIKES = 3 };

struct pp_courier {
    struct pp_destination destination;
    char *ca_file;
    struct pp_http *http;
    struct pp_worker worker;
    bool patient; /* It runs for long enough that a person may mend a setting. */

    pthread_mutex_t lock; /* For all below. It is never held while sending. */
    struct pp_queue queue;
    struct pp_journal journal;
    struct pp_backoff backoff;
    int64_t next_try;
    int64_t server_ready; /* The end of the delay that the server asked for. */
    int64_t deadline;     /* INT64_MAX until it is time to stop. */
    int64_t uploads, failures;
    bool last_arrived;
};

static struct pp_outcome deliver(struct pp_courier *courier, const struct pp_queued *queued)
{
    struct pp_bytes bytes = {queued->data, queued->file.size};
    if (!queued->data)
        bytes = pp_spool_read(courier->queue.spool, &queued->file);
    PP_AUTO(pp_drop_memory) char *loaded = queued->data ? NULL : bytes.data;
    struct pp_outcome outcome;
    struct pp_parcel parcel = {0};
    if (!bytes.data)
        pp_outcome_set(&outcome, errno == EMFILE || errno == ENFILE ? PP_TRY_AGAIN : PP_REFUSED,
                       "cannot read a file of the spool: %s", strerror(errno));
    else if (!pp_parcel_unpack(bytes, &parcel))
        pp_outcome_set(&outcome, PP_REFUSED, "a file of the spool is damaged");
    else
        outcome =
            courier->destination.deliver(courier->destination.context, courier->http, &parcel);
    json_object_put(parcel.address);
    return outcome;
}

static void settle(struct pp_courier *courier, struct pp_queued parcel, struct pp_outcome outcome)
{
    /* Status 500 is an outage, or a parcel that the server will never digest. So the others get a
     * turn, and it counts against the parcel only if the one before has just arrived. */
    bool suspect = outcome.status == 500;
    parcel.strikes += suspect && courier->last_arrived;
    if (parcel.strikes >= MAX_STRIKES || (outcome.verdict == PP_MISCONFIGURED && !courier->patient))
        outcome.verdict = PP_REFUSED;
    pp_journal_record(&courier->journal, &outcome);
    courier->last_arrived = outcome.verdict == PP_ACCEPTED;
    courier->uploads += courier->last_arrived;
    courier->failures += !courier->last_arrived;

    if (outcome.verdict == PP_ACCEPTED || outcome.verdict == PP_REFUSED) {
        courier->queue.drops += outcome.verdict == PP_REFUSED;
        pp_queue_discard(&courier->queue, parcel);
        courier->backoff.ceiling = 0;
    } else {
        pp_queue_put_back(&courier->queue, parcel, suspect);
        courier->server_ready = pp_now() + outcome.delay;
        courier->next_try = pp_now() + pp_backoff_next(&courier->backoff, outcome.delay);
    }
}

static void *run(void *argument)
{
    struct pp_courier *courier = argument;
    pthread_mutex_lock(&courier->lock);
    for (;;) {
        int64_t now = pp_now();
        int64_t due = arrlen(courier->queue.waiting) ? MAX(now, courier->next_try) : INT64_MAX;
        if (courier->deadline != INT64_MAX && due >= courier->deadline)
            break;
        if (due > now) {
            pthread_mutex_unlock(&courier->lock);
            pp_http_wait(courier->http, due);
            pthread_mutex_lock(&courier->lock);
            continue;
        }
        struct pp_queued parcel = pp_queue_take(&courier->queue);
        pthread_mutex_unlock(&courier->lock);
        struct pp_outcome outcome = deliver(courier, &parcel);
        pthread_mutex_lock(&courier->lock);
        settle(courier, parcel, outcome);
    }
    pthread_mutex_unlock(&courier->lock);
    return NULL;
}

/* With the lock held, or no thread yet. */
static void rouse(struct pp_courier *courier)
{
    if (!courier->http) /* No sooner, or a launched command would inherit libcurl's sockets. */
        courier->http = pp_http_new(courier->ca_file);
    int failure = pp_worker_start(&courier->worker, "pyprof-upload", run, courier);
    if (failure)
        pp_journal_warn(&courier->journal, "cannot start a thread: %s", strerror(failure));
    pp_http_wake(courier->http);
}

struct pp_courier *pp_courier_new(const struct pp_destination *destination,
                                  const struct pp_upload_options *options, struct pp_error *error)
{
    struct pp_courier *courier = pp_alloc(sizeof *courier);
    *courier = (struct pp_courier){.destination = *destination,
                                   .patient = options->spool,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .journal = {options->log, destination->name},
                                   .backoff = {PP_SECOND / 2, 60 * PP_SECOND},
                                   .deadline = INT64_MAX};
    if (!pp_queue_open(&courier->queue, destination->identity, options, &courier->journal, error)) {
        free(courier);
        return NULL;
    }
    courier->ca_file = options->ca_file ? pp_strdup(options->ca_file) : NULL;
    if (courier->queue.count)
        rouse(courier);
    return courier;
}

void pp_courier_add(struct pp_courier *courier, const struct pp_parcel *parcel)
{
    struct pp_bytes bytes = pp_parcel_pack(parcel);
    pthread_mutex_lock(&courier->lock);
    pp_queue_add(&courier->queue, bytes);
    rouse(courier);
    pthread_mutex_unlock(&courier->lock);
}

struct pp_upload_counts pp_courier_counts(struct pp_courier *courier)
{
    pthread_mutex_lock(&courier->lock);
    struct pp_upload_counts counts = {.destination = courier->destination.name,
                                      .uploads = courier->uploads,
                                      .failures = courier->failures,
                                      .drops = courier->queue.drops,
                                      .queued = courier->queue.count,
                                      .queued_bytes = courier->queue.bytes};
    pthread_mutex_unlock(&courier->lock);
    return counts;
}

void pp_courier_hurry(struct pp_courier *courier, int64_t deadline)
{
    pthread_mutex_lock(&courier->lock);
    courier->deadline = deadline;
    courier->next_try = courier->server_ready;
    courier->backoff.ceiling = 0;
    pthread_mutex_unlock(&courier->lock);
    if (courier->http)
        pp_http_set_deadline(courier->http, deadline);
}

bool pp_courier_finish(struct pp_courier *courier)
{
    pp_worker_join(&courier->worker);
    pthread_mutex_lock(&courier->lock);
    struct pp_queue *queue = &courier->queue;
    for (ptrdiff_t left = arrlen(queue->waiting); left; left--) {
        struct pp_queued parcel = pp_queue_take(queue);
        queue->drops += !!parcel.data;
        if (parcel.data)
            pp_queue_discard(queue, parcel);
        else
            pp_queue_put_back(queue, parcel, true);
    }
    if (queue->count)
        pp_journal_say(&courier->journal, "uploads left in the spool for the next run: %" PRId64,
                       queue->count);
    if (queue->drops)
        pp_journal_say(&courier->journal, "%" PRId64 " of %" PRId64 " uploads did not arrive",
                       queue->drops, queue->drops + queue->count + courier->uploads);
    bool complete = !queue->count && !queue->drops;
    pthread_mutex_unlock(&courier->lock);
    return complete;
}

void pp_courier_free(struct pp_courier *courier)
{
    if (!courier)
        return;
    pp_queue_close(&courier->queue);
    if (courier->http)
        pp_http_free(courier->http);
    free(courier->ca_file);
    free(courier);
}
