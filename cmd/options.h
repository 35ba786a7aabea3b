/* Options that several commands share, as argp children. Each comment names the child's input.
 * Parse with ARGP_IN_ORDER, so that a launched command keeps its own options. */
#pragma once

#include <argp.h>
#include <sys/types.h>

#include "view/formats.h"

/* The order of the sections in --help. */
enum { GROUP_TARGET = 1, GROUP_SAMPLING, GROUP_OUTPUT };

struct target_options {
    bool optional; /* Set before parsing, by a command that can do without a target. */
    pid_t pid;     /* At most one of these three is set. */
    const char *match;
    char **command;
    bool subprocesses;
};

struct output_options {
    const char *path; /* NULL if none was given. */
    const char *format_name;
    const struct pp_file_format *format;
    const char *type_name; /* NULL for the profile's default. */
};

extern const struct argp target_argp;   /* struct target_options */
extern const struct argp rate_argp;     /* int, in samples a second */
extern const struct argp duration_argp; /* int64_t, untouched if none is given */
extern const struct argp stops_argp;    /* struct pp_stop_options */
extern const struct argp tasks_argp;    /* bool */
extern const struct argp output_argp;   /* struct output_options */

/* The file that was named, or else a new pyprof-DATE-TIME with the format's ending. */
struct pp_output_file *output_open(const struct output_options *output, struct pp_error *error);

/* The position of --type among a recording's value types; any other name is wrong usage. */
size_t output_recording_type(const struct output_options *output, bool with_tasks,
                             const struct argp_state *state);
