#include "base/gzip.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/resource.h"

enum { WINDOW_BITS = 14, WITH_GZIP_WRAPPER = 16, MEMORY_LEVEL = 6 };

struct pp_gzip {
    z_stream stream;
    FILE *out;
    int failure; /* The errno of the first write that failed. */
};

struct pp_gzip *pp_gzip_begin(FILE *out, struct pp_error *error)
{
    struct pp_gzip *gzip = pp_alloc(sizeof *gzip);
    gzip->out = out;
    int status = deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                              WINDOW_BITS + WITH_GZIP_WRAPPER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    if (status == Z_OK)
        return gzip;
    free(gzip);
    pp_fail(error, PP_ERROR_SYSTEM, "zlib: %s", zError(status));
    return NULL;
}

static void compress_input(struct pp_gzip *gzip, int flush)
{
    while (!gzip->failure) {
        unsigned char chunk[4096];
        gzip->stream.next_out = chunk;
        gzip->stream.avail_out = sizeof chunk;
        deflate(&gzip->stream, flush);
        size_t size = sizeof chunk - gzip->stream.avail_out;
        if (fwrite(chunk, 1, size, gzip->out) != size)
            gzip->failure = errno ? errno : EIO;
        if (size < sizeof chunk)
            break;
    }
}

void pp_gzip_write(struct pp_gzip *gzip, const void *bytes, size_t size)
{
    gzip->stream.next_in = bytes;
    gzip->stream.avail_in = size;
    compress_input(gzip, Z_NO_FLUSH);
}

bool pp_gzip_end(struct pp_gzip *gzip, struct pp_error *error)
{
    compress_input(gzip, Z_FINISH);
    int failure = gzip->failure;
    deflateEnd(&gzip->stream);
    free(gzip);
    return !failure || pp_fail(error, PP_ERROR_SYSTEM, "%s", strerror(failure));
}

bool pp_is_gzip(const void *bytes, size_t size)
{
    return size >= 2 && !memcmp(bytes, "\x1f\x8b", 2);
}

/* What does not fit in the output is only counted. */
static bool inflate_all(z_stream stream, size_t limit, size_t *size, struct pp_error *error)
{
    unsigned char overflow[1 << 16];
    int status = inflateInit2(&stream, MAX_WBITS + WITH_GZIP_WRAPPER);
    for (*size = 0; status == Z_OK && *size <= limit;) {
        if (!stream.avail_out) {
            stream.next_out = overflow;
            stream.avail_out = sizeof overflow;
        }
        size_t room = stream.avail_out;
        status = inflate(&stream, Z_NO_FLUSH);
        *size += room - stream.avail_out;
        if (status == Z_STREAM_END && stream.avail_in)
            status = inflateReset(&stream);
    }
    if (*size > limit)
        pp_fail(error, PP_ERROR_INPUT,
                "it inflates past the limit of %zu MiB; split it, or record for less long",
                limit >> 20);
    else if (status == Z_BUF_ERROR)
        pp_fail(error, PP_ERROR_INPUT,
                "it is truncated: its gzip stream ends early; copy or record it again");
    else if (status != Z_STREAM_END)
        pp_fail(error, PP_ERROR_INPUT, "it is corrupt (gzip: %s); copy or record it again",
                stream.msg ? stream.msg : zError(status));
    inflateEnd(&stream);
    return status == Z_STREAM_END && *size <= limit;
}

void *pp_gunzip(const void *bytes, size_t size, size_t limit, size_t *inflated_size,
                struct pp_error *error)
{
    /* Content beyond the guess takes a second pass, so that a refusal needs little memory. */
    for (size_t room = MIN(size * 16, (size_t)64 << 20);; room = *inflated_size) {
        void *content = pp_realloc(NULL, room);
        z_stream stream = {
            .next_in = bytes, .avail_in = size, .next_out = content, .avail_out = room};
        bool inflated = inflate_all(stream, limit, inflated_size, error);
        if (inflated && *inflated_size <= room)
            return content;
        free(content);
        if (!inflated)
            return NULL;
    }
}
