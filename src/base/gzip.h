/* Writes a gzip stream piece by piece, in about 100 KB of memory, and reads one whole. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct pp_gzip;

struct pp_gzip *pp_gzip_begin(FILE *out, struct pp_error *error);

/* A failure is remembered, and reported by pp_gzip_end. */
void pp_gzip_write(struct pp_gzip *gzip, const void *bytes, size_t size);

/* Ends the stream and frees `gzip`. The file is neither flushed nor closed. */
bool pp_gzip_end(struct pp_gzip *gzip, struct pp_error *error);

bool pp_is_gzip(const void *bytes, size_t size);

/* The content of one or more gzip streams, which the caller frees; NULL if they are damaged or
 * hold more than `limit` bytes. */
void *pp_gunzip(const void *bytes, size_t size, size_t limit, size_t *inflated_size,
                struct pp_error *error);
