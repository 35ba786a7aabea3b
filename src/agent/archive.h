/* A folder of profiles that stays within a size. Only files that have the agent's own kind of name,
 * and its user, count towards that size or are ever deleted. */
#pragma once

#include "agent/portions.h"
#include "base/error.h"

struct pp_archive {
    const char *folder;
    int64_t limit; /* In bytes on disk, as is `size`. */
    int64_t size;
    int64_t written, failed, deleted;
};

/* Creates the folder if need be, and checks that it can be written. */
bool pp_archive_open(struct pp_archive *archive, struct pp_error *error);

/* Writes a new file, and deletes the oldest ones if that passes the limit. */
bool pp_archive_add(struct pp_archive *archive, const struct pp_portion *portion,
                    struct pp_error *error);
