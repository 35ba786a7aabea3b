/* The small text files of /proc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The whole file as a string, which the caller frees; NULL and errno on failure. */
char *pp_procfs_read(int directory, const char *name);

/* What follows "KEY:" at the start of a line, as in `status`; "" if there is no such line. */
const char *pp_procfs_value(const char *text, const char *key);
