/* --output, --format and --type. */
#pragma once

#include "cmd/options/common.h"
#include "view/formats.h"

struct output_options {
    const char *path; /* NULL if none was given. */
    const char *format_name;
    const struct pp_file_format *format;
    const char *type_name; /* NULL for the profile's default. */
};

extern const struct argp output_argp; /* struct output_options */

/* The file that was named, or else a new pyprof-DATE-TIME with the format's ending. */
struct pp_output_file *output_open(const struct output_options *output, struct pp_error *error);

/* The position of --type among a recording's value types; any other name is wrong usage. */
size_t output_recording_type(const struct output_options *output, bool with_tasks,
                             const struct argp_state *state);
