#include "options.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/containers.h"
#include "base/quantity.h"
#include "base/resource.h"
#include "command.h"
#include "option_list.h"
#include "sampler/sampler.h"

#define DEFAULT_RATE 100
#define HIGHEST_RATE 10000
#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

/* 0 unless `text` is a whole number from 1 to `highest`. */
static int parse_count(const char *text, int highest)
{
    char *end;
    long long number = strtoll(text, &end, 10);
    return end[strspn(end, " \t\r\n")] || number < 1 || number > highest ? 0 : (int)number;
}

static bool spells(const char *word, const struct argp_option *option)
{
    const size_t length = strlen(option->name);
    if (!strncmp(word, "--", 2))
        return !strncmp(word + 2, option->name, length) && strchr("=", word[2 + length]);
    return option_has_letter(option) && *word == '-' && word[1] == option->key && !word[2];
}

/* Without "--" before the command, such an option was most likely meant for pyprof. */
static void note_late_option(char **command, const struct argp_state *state)
{
    PP_AUTO(pp_drop_array) struct listed_option *ours = option_list(state->root_argp, false);
    for (char **word = command + 1; *word; word++)
        PP_EACH (listed, ours)
            if (listed->option->group > 0 && spells(*word, listed->option)) {
                PP_AUTO(pp_drop_memory)
                char *note = pp_format("%.*s comes after the command, and so goes to %s. Write "
                                       "pyprof's options first, then --, then the command",
                                       (int)strcspn(*word, "="), *word, *command);
                report_note(note);
                return;
            }
}

enum { KEY_MATCH = 0x100, KEY_NO_SUBPROCESSES };

static error_t parse_target(int key, char *argument, struct argp_state *state)
{
    struct target_options *target = state->input;
    struct pp_error error;
    switch (key) {
    case ARGP_KEY_INIT:
        target->subprocesses = true;
        return 0;
    case 's':
    case KEY_NO_SUBPROCESSES:
        target->subprocesses = key == 's';
        return 0;
    case KEY_MATCH:
        if (target->match)
            argp_error(state, "--match is given twice; join the patterns with |");
        if (!pp_sampler_check_match(argument, &error))
            argp_error(state, "%s", error.message);
        target->match = argument;
        return 0;
    case 'p':
        if (target->pid)
            argp_error(state, "--pid is given twice; name one process");
        if (!(target->pid = parse_count(argument, INT_MAX)))
            argp_error(state, "--pid takes one process id, not '%s'", argument);
        return 0;
    case ARGP_KEY_ARG:
        if (target->pid || target->match)
            argp_error(state, "give %s or a command ('%s'), not both",
                       target->pid ? "--pid" : "--match", argument);
        if (!state->quoted && parse_count(argument, INT_MAX))
            argp_error(state, "for a running process, write --pid %s", argument);
        target->command = state->argv + state->next - 1;
        if (!state->quoted)
            note_late_option(target->command, state);
        state->next = state->argc;
        return 0;
    case ARGP_KEY_END:
        if (target->pid && target->match)
            argp_error(state, "give --pid or --match, not both");
        if (!target->pid && !target->match && !target->command && !target->optional)
            argp_error(state,
                       "no target; give --pid PID, --match REGEX, or -- COMMAND to start one");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp target_argp = {
    .options =
        (const struct argp_option[]){
            {"pid", 'p', "PID", 0, "Attach to this running process", GROUP_TARGET},
            {"match", KEY_MATCH, "REGEX", 0,
             "Attach to each Python process whose command line matches", GROUP_TARGET},
            {"subprocesses", 's', NULL, 0, "Follow descendants too (the default)", GROUP_TARGET},
            {"no-subprocesses", KEY_NO_SUBPROCESSES, NULL, 0, "Leave descendants out",
             GROUP_TARGET},
            {0},
        },
    .parser = parse_target,
    .args_doc = "--pid PID\n--match REGEX\n-- COMMAND [ARGUMENT...]",
};

static error_t parse_rate(int key, char *argument, struct argp_state *state)
{
    int *rate = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        *rate = DEFAULT_RATE;
        return 0;
    case 'r':
        if (!(*rate = parse_count(argument, HIGHEST_RATE)))
            argp_error(state, "--rate takes a whole number from 1 to %d, not '%s'", HIGHEST_RATE,
                       argument);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp rate_argp = {
    .options =
        (const struct argp_option[]){
            {"rate", 'r', "HZ", 0,
             "Samples a second, 1 to " TEXT_OF(HIGHEST_RATE) " (default " TEXT_OF(DEFAULT_RATE) ")",
             GROUP_SAMPLING},
            {0},
        },
    .parser = parse_rate,
};

static error_t parse_duration(int key, char *argument, struct argp_state *state)
{
    struct pp_error error;
    if (key != 'd')
        return ARGP_ERR_UNKNOWN;
    if (!pp_parse_duration(argument, state->input, &error))
        argp_error(state, "%s", error.message);
    return 0;
}

const struct argp duration_argp = {
    .options =
        (const struct argp_option[]){
            {"duration", 'd', "TIME", 0,
             "Stop after this long: seconds, or with a unit, as in 500ms, 2m or 1h",
             GROUP_SAMPLING},
            {0},
        },
    .parser = parse_duration,
};

enum { KEY_PAUSE = 0x100 };

static error_t parse_stops(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    struct pp_stop_options *stops = state->input;
    if (key != 'n' && key != KEY_PAUSE)
        return ARGP_ERR_UNKNOWN;
    *(key == 'n' ? &stops->native : &stops->pause) = true;
    return 0;
}

const struct argp stops_argp = {
    .options =
        (const struct argp_option[]){
            {"native", 'n', NULL, 0,
             "Add C, C++ and Rust frames; stops a running thread briefly for each sample",
             GROUP_SAMPLING},
            {"pause", KEY_PAUSE, NULL, 0,
             "Stop a running thread briefly where pyprof may not use its core", GROUP_SAMPLING},
            {0},
        },
    .parser = parse_stops,
};

enum { KEY_TYPE = 0x100 };

enum { KEY_TASKS = 0x7a5 };

static error_t parse_tasks(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key != KEY_TASKS)
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

const struct argp tasks_argp = {
    .options =
        (const struct argp_option[]){
            {"tasks", KEY_TASKS, NULL, 0, "Also show every asyncio task, and what it awaits",
             GROUP_SAMPLING},
            {0},
        },
    .parser = parse_tasks,
};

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
