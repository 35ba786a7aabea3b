/* Small things that every reader and writer of files needs. */
#pragma once

#include <sys/stat.h>

#include "base/text.h"

/* Like mkdir -p -m. Succeeds if the name exists, whatever it is; sets errno on failure. */
bool pp_make_folder(const char *folder, mode_t mode);
/* Through this path, an O_PATH descriptor or a nameless file serves where the kernel takes a name.
 */
struct pp_short_text pp_fd_path(int fd);

static inline bool pp_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
