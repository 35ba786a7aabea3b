/* Parcels in order of age, within a limit: in the spool where there is one, and else in memory.
 * It has no lock. */
#pragma once

#include "upload/journal.h"
#include "upload/model.h"
#include "upload/spool.h"

struct pp_queued {
    struct pp_spool_file file; /* Its size is set in either case. */
    char *data;                /* NULL if it is in the spool. */
    int strikes;
};

struct pp_queue {
    struct pp_queued *waiting; /* An stb_ds array. */
    int spool;                 /* Or -1. */
    int64_t limit, memory_limit;
    /* These three include a parcel that has been taken and is not settled. */
    int64_t count, bytes, memory_bytes;
    int64_t drops;
    struct pp_journal *journal;
};

/* Fails only for a spool that the user chose. */
bool pp_queue_open(struct pp_queue *queue, const char *identity,
                   const struct pp_upload_options *options, struct pp_journal *journal,
                   struct pp_error *error);
void pp_queue_close(struct pp_queue *queue);

/* Takes `bytes.data`, and drops the oldest parcels to make room. */
void pp_queue_add(struct pp_queue *queue, struct pp_bytes bytes);

/* The oldest parcel stays in the spool until it is settled with one of the two calls below. */
struct pp_queued pp_queue_take(struct pp_queue *queue);
void pp_queue_put_back(struct pp_queue *queue, struct pp_queued parcel, bool last);
void pp_queue_discard(struct pp_queue *queue, struct pp_queued parcel);
