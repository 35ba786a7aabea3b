/* A PYPROF_* variable for each option of a command, made from its argp tables: --output-dir is
 * PYPROF_OUTPUT_DIR. A flag takes true or false, and an option for KEY=VALUE a list with commas.
 * The command line wins, and an empty variable is an unset one. */
#pragma once

#include <argp.h>

/* argp_parse, in order. What the options point to lasts until pyprof exits. */
error_t parse_with_environment(const struct argp *argp, int argc, char **argv, void *input);
