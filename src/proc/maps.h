/* A process's address space, as /proc/PID/maps describes it. */
#pragma once

#include <stdio.h>

#include "proc/process.h"

struct pp_region {
    uint64_t start, end;
    uint64_t offset; /* Into the file. */
    dev_t device;
    ino_t inode; /* 0 where no file is behind it. */
    bool writable, executable;
    bool deleted; /* The file is no longer at `path`. */
    char *path;   /* As the target sees it; or a name such as "[stack]", or "". */
};

/* Parses one line in place: `path` points into it. */
bool pp_region_parse(char *line, struct pp_region *mapping);

/* One load of a file that has code: a program or a library. */
struct pp_image {
    struct pp_region head; /* The mapping of its first bytes. The image owns `path`. */
    uint64_t end;          /* Of its last mapping. */
};

/* An array (containers.h) in order of address, which pp_drop_images frees. It grows with the
 * number of files that have code, not with that of mappings. */
struct pp_image *pp_images_parse(FILE *maps);
bool pp_images_read(const struct pp_process *process, struct pp_image **images,
                    struct pp_error *error);
void pp_drop_images(struct pp_image **images);
