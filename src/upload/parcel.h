/* One upload while it waits, in memory or in a file. docs/uploads.md gives the format. */
#pragma once

#include "base/json.h"

enum { PP_PARCEL_VERSION = 1, PP_MAX_PARCEL_BYTES = 16 << 20 };

struct pp_bytes {
    char *data;
    size_t size;
};

struct pp_parcel {
    json_object *address; /* What the destination needs besides the profile. Never a secret. */
    const void *pprof;    /* Gzipped. */
    size_t size;
};

/* The caller frees `data`. */
struct pp_bytes pp_parcel_pack(const struct pp_parcel *parcel);

/* From any bytes, into which the parcel then points. The caller drops its address. */
bool pp_parcel_unpack(struct pp_bytes bytes, struct pp_parcel *parcel);
