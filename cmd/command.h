/* What every command has. Help, and anything else that describes the command line, is made from
 * these tables. */
#pragma once

#include <argp.h>

#define PROGRAM_SUMMARY                                                                            \
    "A sampling profiler for Python programs that neither stops nor changes them."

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
