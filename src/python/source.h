/* Lines of a target's source files, as they are on disk now. */
#pragma once

#include "proc/process.h"

/* Start with only `process` set. Each file is read once. */
struct pp_sources {
    const struct pp_process *process;
    struct pp_source_file {
        char *key;
        char *text;
        uint32_t *line_starts;
    } * files;
    size_t bytes;
};

/* The line without its indentation and cut to a readable length, for the caller to free. NULL if it
 * is blank or out of reach. */
char *pp_source_line(struct pp_sources *sources, const char *file, int32_t line);

void pp_sources_drop(struct pp_sources *sources); /* For PP_AUTO. */
