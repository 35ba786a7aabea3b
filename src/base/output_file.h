/* A file that appears whole or not at all. Opening only checks that it can be written, and leaves
 * nothing on disk; the content goes to a temporary file that then takes the name.
 * Standard output ("-"), devices and FIFOs are opened at once and written in place. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct pp_output_file;

/* `binary` content is refused on a terminal. Like a shell, this waits for a FIFO's reader. */
struct pp_output_file *pp_output_file_open(const char *path, bool binary, struct pp_error *error);

/* A file that replaces none: it takes the first free name of STEM.ENDING, STEM-2.ENDING...
 * `ending` starts with its dot. */
struct pp_output_file *pp_output_file_open_new(const char *stem, const char *ending,
                                               struct pp_error *error);

typedef bool pp_output_writer(const void *content, FILE *out, struct pp_error *error);

/* Writes and closes the file; call it once. After a failure an older file is still whole. */
bool pp_output_file_write(struct pp_output_file *file, pp_output_writer *writer,
                          const void *content, struct pp_error *error);

/* The name under which the written file can be read, or NULL if it was written in place. */
const char *pp_output_file_path(const struct pp_output_file *file);

bool pp_output_file_is_stdout(const struct pp_output_file *file);

void pp_output_file_drop(struct pp_output_file **file); /* For PP_AUTO. */
