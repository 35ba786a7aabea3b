#include "cmd/options/output.h"

#include <time.h>

#include "base/resource.h"

enum { KEY_TYPE = 0x100 };

static error_t parse_output(int key, char *argument, struct argp_state *state)
{
    struct output_options *output = state->input;
    struct pp_error error;
    switch (key) {
    case 'o':
        output->path = argument;
        return 0;
    case 'f':
        output->format_name = argument;
        return 0;
    case KEY_TYPE:
        output->type_name = argument;
        return 0;
    case ARGP_KEY_END:
        if (!(output->format = pp_file_format_choose(output->format_name, output->path, &error)))
            argp_error(state, "%s", error.message);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static char *list_formats(int key, const char *text, void *input)
{
    (void)input;
    if (key != 'f')
        return (char *)text;
    PP_AUTO(pp_drop_memory) char *formats = pp_file_format_list();
    return pp_format("%s: %s", text, formats);
}

const struct argp output_argp = {
    .options =
        (const struct argp_option[]){
            {"output", 'o', "FILE", 0, "Write to FILE, or with - to standard output", GROUP_OUTPUT},
            {"format", 'f', "FORMAT", 0, "Use this format, whatever FILE ends in", GROUP_OUTPUT},
            {"type", KEY_TYPE, "TYPE", 0,
             "Show this sample type, such as cpu (the default), wall or task", GROUP_OUTPUT},
            {0},
        },
    .parser = parse_output,
    .help_filter = list_formats,
};

struct pp_output_file *output_open(const struct output_options *output, struct pp_error *error)
{
    if (output->path)
        return pp_output_file_open(output->path, output->format->binary, error);
    char stem[64];
    time_t now = time(NULL);
    strftime(stem, sizeof stem, "pyprof-%Y%m%d-%H%M%S", localtime(&now));
    return pp_output_file_open_new(stem, output->format->endings[0], error);
}

size_t output_recording_type(const struct output_options *output, bool with_tasks,
                             const struct argp_state *state)
{
    struct pp_error error;
    PP_AUTO(pp_profile_drop) struct pp_profile *model = pp_profile_new_recording(1, true);
    int type = pp_profile_choose_type(model, output->type_name, &error);
    if (type < 0)
        argp_error(state, "%s", error.message);
    if (type == PP_VALUE_TASK && !with_tasks)
        argp_error(state, "--type task needs --tasks");
    return type;
}
