/* What pyprof tells the user on standard error, where a target's text is scrubbed. */
#pragma once

#include "base/error.h"

enum { EXIT_USAGE = 2 }; /* Beside EXIT_SUCCESS and EXIT_FAILURE. */

void report_line(const char *text); /* A pp_logger. */
void report_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Returns EXIT_FAILURE. */
int report_error(const struct pp_error *error);
/* For what fails before any work is done. Returns EXIT_USAGE if an option is at fault. */
int report_refusal(const struct pp_error *error);
/* Fails unless all that was printed has reached standard output. */
bool finish_output(struct pp_error *error);
