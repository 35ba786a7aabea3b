/* The formats in which a profile can be written. */
#pragma once

#include "base/output_file.h"
#include "view/view.h"

struct pp_file_format {
    const char *name;
    const char *endings[3]; /* The usual one first; NULL after the last. */
    const char *viewer;     /* A command that opens the file whose name follows it. */
    const char *synonym;    /* py-spy's name for it, if that differs. */
    bool binary;
    bool only_positive; /* A difference that another tool saved has values below 0. */
    bool compares;      /* It shows a view's base; no other format is given one. */
    /* The caller flushes `out`, and notices a write that failed. */
    bool (*write)(const struct pp_view *view, FILE *out, struct pp_error *error);
};

/* The default first; an entry with no name ends the table. */
extern const struct pp_file_format pp_file_formats[];

/* The format called `name`, else the one that `path` ends in, else the default if the path has no
 * ending. Either may be NULL, and letter case does not matter. */
const struct pp_file_format *pp_file_format_choose(const char *name, const char *path,
                                                   struct pp_error *error);

/* "pprof (.pb.gz, .pprof), ...". The caller frees it. */
char *pp_file_format_list(void);

bool pp_file_format_save(const struct pp_file_format *format, const struct pp_view *view,
                         struct pp_output_file *file, struct pp_error *error);
