/* Sends profiles to Cloud Profiler and Pyroscope from threads of its own, which block every signal.
 * No call here waits for the network, except pp_uploader_stop. Call them from one thread. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct pp_series_label {
    const char *key, *value;
};

/* Whose profile it is. Every call copies what it keeps, and bends names to each destination's
 * rules. Cloud Profiler's deployment is the service and the version; labels go on the profile. */
struct pp_series {
    const char *service;
    const char *version; /* Or NULL. */
    /* Of two with one key, the later wins. */
    const struct pp_series_label *labels;
    size_t label_count;
};

/* NULL and 0 mean the default. */
struct pp_upload_options {
    struct pp_cloud_options {
        bool enabled;
        bool online; /* The server asks for profiles, as orders, and submitted ones are not sent. */
        const char *project, *zone, *api_url, *token_url;
    } cloud;
    struct pp_pyroscope_options {
        const char *url; /* NULL turns it off. */
        const char *tenant, *user;
        const char *password, *password_file, *token, *token_file; /* A file wins. */
    } pyroscope;
    const char *ca_file;

    bool spool; /* Keep unsent profiles on disk too, for the next run. */
    const char *spool_dir;
    int64_t spool_size; /* Bytes, for each destination. */

    /* Called from any thread, with one line that may hold a server's text, and no secret. */
    void (*log)(const char *line);
};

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

struct pp_order {
    uint64_t offer;   /* Each has at most one order at a time. */
    int64_t duration; /* To record for, from now on. */
};

/* Readable while an order waits to be taken; -1 if there will be none. */
int pp_uploader_order_fd(const struct pp_uploader *uploader);
bool pp_uploader_take_order(struct pp_uploader *uploader, struct pp_order *order);
/* Answers an offer's order with a whole recording, or declines it with NULL. */
void pp_uploader_fill_order(struct pp_uploader *uploader, uint64_t offer,
                            const struct pp_profile *profile);

enum { PP_MAX_DESTINATIONS = 2 };

/* A recording is one upload for each of its types, and more if it has to be split. */
struct pp_upload_counts {
    const char *destination; /* "cloud-profiler" or "pyroscope". */
    int64_t uploads;         /* That the server accepted. */
    int64_t failures;        /* Attempts that failed. */
    int64_t drops;           /* Given up: refused for good, or pushed out of the queue. */
    int64_t queued, queued_bytes;
};

/* Returns the number of destinations. This one may be called from any thread. */
size_t pp_uploader_counts(struct pp_uploader *uploader,
                          struct pp_upload_counts counts[PP_MAX_DESTINATIONS]);

/* Cancels all offers, and sends what is queued until `deadline`, a time of pp_now. Returns whether
 * every upload so far has arrived, and logs what has not. The counts stay readable. */
bool pp_uploader_stop(struct pp_uploader *uploader, int64_t deadline);

/* For PP_AUTO. Stops at once, if that is still to do. */
void pp_uploader_drop(struct pp_uploader **uploader);
