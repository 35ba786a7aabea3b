/* What goes into the uploader and comes out of it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/log.h"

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
    pp_logger *log;
};

struct pp_order {
    uint64_t offer;   /* Each has at most one order at a time. */
    int64_t duration; /* To record for, from now on. */
};

/* A recording is one upload for each of its types, and more if it has to be split. */
struct pp_upload_counts {
    const char *destination; /* "cloud-profiler" or "pyroscope". */
    int64_t uploads;         /* That the server accepted. */
    int64_t failures;        /* Attempts that failed. */
    int64_t drops;           /* Given up: refused for good, or pushed out of the queue. */
    int64_t queued, queued_bytes;
};
