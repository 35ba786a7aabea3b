/* A destination's parcels on disk, in a folder that only this user can enter and only this process
 * uses. The folder above it may be shared: nothing is reached by path once it has been checked. */
#pragma once

#include "base/error.h"
#include "upload/parcel.h"

struct pp_spool_file {
    char name[48]; /* Names sort by age. */
    size_t size;
};

/* Returns the folder's descriptor, which holds its lock, or -1. `left` gets an stb_ds array of what
 * earlier runs have left for the same `key`, oldest first. */
int pp_spool_open(const char *parent, const char *key, struct pp_spool_file **left,
                  struct pp_error *error);

/* False sets errno. */
bool pp_spool_write(int spool, struct pp_bytes bytes, struct pp_spool_file *file);
/* The caller frees `data`. A failure leaves it NULL and sets errno. */
struct pp_bytes pp_spool_read(int spool, const struct pp_spool_file *file);
void pp_spool_remove(int spool, const struct pp_spool_file *file);
