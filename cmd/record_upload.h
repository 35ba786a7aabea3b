/* The upload at the end of a recording. Without a destination, these calls do nothing. */
#pragma once

#include "cmd/options/destinations.h"
#include "cmd/session.h"

struct record_upload {
    struct destination_options destinations;
    int64_t timeout;
    struct pp_uploader *uploader;
    bool begun;
};

extern const struct argp record_upload_argp; /* struct record_upload */

/* Checks settings and credentials, before any time is spent. It starts no thread. */
bool record_upload_prepare(struct record_upload *upload, struct pp_error *error);
void record_upload_begin(struct record_upload *upload, const struct session *session,
                         const struct pp_profile *profile);
/* Waits until the timeout, or briefly after a signal. False if anything did not arrive. */
bool record_upload_finish(struct record_upload *upload, struct session *session);
void record_upload_drop(struct record_upload *upload);
