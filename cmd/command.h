/* What every command has. Help, and anything else that describes the command line, is made from
 * these tables. */
#pragma once

#include <argp.h>

#include "base/error.h"

#define PROGRAM_SUMMARY                                                                            \
    "A sampling profiler for Python programs that neither stops nor changes them."

enum { EXIT_USAGE = 2 }; /* Beside EXIT_SUCCESS and EXIT_FAILURE. */

struct command {
    const char *name;
    const char *summary;
    const struct argp *argp;
    /* Returns the exit status. argv[0] is "pyprof NAME". */
    int (*run)(int argc, char **argv);
};

extern const struct command record_command;
extern const struct command report_command;
extern const struct command top_command;
extern const struct command dump_command;
extern const struct command agent_command;
extern const struct command ps_command;
extern const struct command manual_command;

extern const struct command *const commands[];
extern const size_t command_count;

/* Tells the user, and returns EXIT_FAILURE. */
int report_error(const struct pp_error *error);
/* Tells the user something, which may hold a target's text. */
void report_note(const char *text);

/* Fails unless all that was printed has reached standard output. */
bool finish_output(struct pp_error *error);
