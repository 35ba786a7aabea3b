#include "cmd/options/target.h"
#include "base/pattern.h"

#include <limits.h>
#include <string.h>

#include "base/containers.h"
#include "cmd/messages.h"
#include "cmd/options/list.h"
#include "sampler/sampler.h"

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
                report_note("%.*s comes after the command, and so goes to %s. Write "
                            "pyprof's options first, then --, then the command",
                            (int)strcspn(*word, "="), *word, *command);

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
        if (!pp_pattern_check(argument, &error))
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
