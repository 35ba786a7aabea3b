/* Lines of a target's source files, as they are on disk now. */
#pragma once

#include <pthread.h>

#include "proc/process.h"

/* Start with only the first two set. Each file is read once. One thread may load while another
 * asks for lines. */
struct pp_sources {
    const struct pp_process *process; /* NULL to use only what pp_sources_load has read. */
    bool python_only; /* Leaves out what is not plainly Python, for text that will be shared. */
    struct pp_source_file {
        char *key;
        char *text;
        uint32_t *line_starts;
        int64_t changed_at;
    } * files;
    size_t bytes;
    pthread_mutex_t lock;
};

/* Reads a file now, as `process` would, for its lines to be asked for after that has ended. */
void pp_sources_load(struct pp_sources *sources, const struct pp_process *process,
                     const char *file);

/* The line without its indentation and cut to a readable length, for the caller to free. NULL if it
 * is blank or out of reach. */
char *pp_source_line(struct pp_sources *sources, const char *file, int32_t line);

/* The same with its indentation, in spaces. A blank line is empty. */
char *pp_source_indented_line(struct pp_sources *sources, const char *file, int32_t line);

/* When a file that has given a line last changed, since the epoch. */
int64_t pp_source_changed_at(struct pp_sources *sources, const char *file);

void pp_sources_drop(struct pp_sources *sources); /* For PP_AUTO. */
