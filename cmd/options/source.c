#include "cmd/options/source.h"

#include <string.h>

#include "cmd/options/common.h"

enum { KEY_SOURCE = 0x100 };

static error_t parse_source(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key != KEY_SOURCE)
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

const struct argp source_argp = {
    .options =
        (const struct argp_option[]){
            {"source", KEY_SOURCE, NULL, 0, "Put the text of the sampled lines into the HTML page",
             GROUP_OUTPUT},
            {0},
        },
    .parser = parse_source,
};

void source_check_format(bool wanted, const struct pp_file_format *format, struct argp_state *state)
{
    if (wanted && strcmp(format->name, "html") != 0)
        argp_error(state, "only the HTML page holds source text; give --source with -o FILE.html");
}

static char *read_line(void *sources, const char *file, int64_t line)
{
    return line > INT32_MAX ? NULL : pp_source_indented_line(sources, file, (int32_t)line);
}

void source_offer(struct pp_view *view, struct pp_sources *sources)
{
    view->read_source = read_line;
    view->source_context = sources;
}
