#include "base/gzip.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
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
