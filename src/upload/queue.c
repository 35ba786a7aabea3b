#include "upload/queue.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/setting.h"
#include "upload/imports.h"
#include "upload/wire.h"

enum {
    DEFAULT_LIMIT = 64 << 20,
    STAND_IN_LIMIT = 4 << 20, /* For memory that stands in for a spool. */
    DISK_BLOCK = 4096,
};

static void count(struct pp_queue *queue, const struct pp_queued *parcel, int sign)
{
    int64_t size = parcel->file.size;
    queue->count += sign;
    queue->bytes += sign * (parcel->data ? size : roundup(MAX(size, 1), DISK_BLOCK));
    queue->memory_bytes += parcel->data ? sign * size : 0;
}

struct pp_queued pp_queue_take(struct pp_queue *queue)
{
    struct pp_queued oldest = queue->waiting[0];
    arrdel(queue->waiting, 0);
    return oldest;
}

void pp_queue_put_back(struct pp_queue *queue, struct pp_queued parcel, bool last)
{
    size_t place = last ? arrlenu(queue->waiting) : 0;
    arrins(queue->waiting, place, parcel);
}

void pp_queue_discard(struct pp_queue *queue, struct pp_queued parcel)
{
    count(queue, &parcel, -1);
    if (!parcel.data)
        pp_spool_remove(queue->spool, &parcel.file);
    free(parcel.data);
}

/* The newest parcel always stays. */
static void make_room(struct pp_queue *queue)
{
    while (arrlen(queue->waiting) > 1 &&
           (queue->bytes > queue->limit || queue->memory_bytes > queue->memory_limit)) {
        pp_queue_discard(queue, pp_queue_take(queue));
        queue->drops++;
        pp_journal_warn(queue->journal, "the queue is full, so its oldest uploads are dropped");
    }
}

static void append(struct pp_queue *queue, struct pp_queued parcel)
{
    count(queue, &parcel, 1);
    arrput(queue->waiting, parcel);
    make_room(queue);
}

void pp_queue_add(struct pp_queue *queue, struct pp_bytes bytes)
{
    struct pp_queued parcel = {.file.size = bytes.size, .data = bytes.data};
    if (queue->spool >= 0 && pp_spool_write(queue->spool, bytes, &parcel.file)) {
        free(parcel.data);
        parcel.data = NULL;
    } else if (queue->spool >= 0) {
        pp_journal_warn(queue->journal, "cannot write to the spool (%s), so uploads wait in memory",
                        strerror(errno));
    }
    append(queue, parcel);
}

static char *spool_key(const char *name, const char *identity)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    if (!pp_openssl.EVP_Digest(identity, strlen(identity), digest, NULL, pp_openssl.EVP_sha256(),
                               NULL))
        pp_out_of_memory();
    PP_AUTO(pp_drop_memory) char *text = pp_wire_base64url(digest, 12);
    return pp_format("%s-%s", name, text);
}

bool pp_queue_open(struct pp_queue *queue, const char *identity,
                   const struct pp_upload_options *options, struct pp_journal *journal,
                   struct pp_error *error)
{
    int64_t limit = options->spool_size ? options->spool_size : DEFAULT_LIMIT;
    *queue = (struct pp_queue){.spool = -1,
                               .limit = limit,
                               .memory_limit = options->spool ? STAND_IN_LIMIT : limit,
                               .journal = journal};
    if (!options->spool)
        return true;

    const char *parent = options->spool_dir ? options->spool_dir : pp_variable("TMPDIR");
    PP_AUTO(pp_drop_memory) char *key = spool_key(journal->destination, identity);
    PP_AUTO(pp_drop_array) struct pp_spool_file *left = NULL;
    queue->spool = pp_spool_open(parent ? parent : "/var/tmp", key, &left, error);
    if (queue->spool < 0 && options->spool_dir)
        return false;
    if (queue->spool < 0)
        pp_journal_say(journal, "unsent uploads will not survive a restart: %s", error->message);
    if (left)
        pp_journal_say(journal, "uploads left by an earlier run: %td", arrlen(left));
    PP_EACH (file, left)
        append(queue, (struct pp_queued){.file = *file});
    return true;
}

void pp_queue_close(struct pp_queue *queue)
{
    PP_EACH (parcel, queue->waiting)
        free(parcel->data);
    arrfree(queue->waiting);
    pp_drop_fd(&queue->spool);
}
