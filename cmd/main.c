#include <stdlib.h>
#include <string.h>

#include "base/resource.h"
#include "cmd/command.h"
#include "cmd/messages.h"

const struct command *const commands[] = {
    &record_command, &top_command, &report_command, &dump_command,
    &agent_command,  &ps_command,  &manual_command,
};
const size_t command_count = PP_COUNT(commands);

const char *argp_program_version = "pyprof " PP_VERSION;

struct choice {
    const struct command *command;
    int position; /* Of its name in argv. */
};

static const struct command *find_command(const char *name, const struct argp_state *state)
{
    PP_AUTO(pp_drop_memory) char *names = NULL;
    for (size_t i = 0; i < PP_COUNT(commands); i++) {
        if (!strcmp(name, commands[i]->name))
            return commands[i];
        pp_append(&names, "%s%s", i ? ", " : "", commands[i]->name);
    }
    argp_error(state,
               "unknown command '%s'; the commands are: %s\n"
               "To profile a script: pyprof record -- python3 app.py",
               name, names);
    return NULL;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct choice *choice = state->input;
    switch (key) {
    case ARGP_KEY_ARG:
        choice->position = state->next - 1;
        if (!strcmp(argument, "help")) { /* "help NAME" is "NAME --help". */
            if (!(argument = state->argv[state->next])) {
                argp_state_help(state, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
                exit(EXIT_SUCCESS);
            }
            state->argv[state->next] = "--help";
        }
        choice->command = find_command(argument, state);
        state->next = state->argc; /* The rest is the command's. */
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_state_help(state, stderr, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
        exit(EXIT_USAGE);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int main(int argc, char **argv)
{
    /* The commands, between two headings and before the empty entry that ends the table. */
    struct argp_option help[PP_COUNT(commands) + 3] = {{.doc = "Commands:"}};
    for (size_t i = 0; i < PP_COUNT(commands); i++)
        help[i + 1] = (struct argp_option){.name = commands[i]->name,
                                           .flags = OPTION_DOC | OPTION_NO_USAGE,
                                           .doc = commands[i]->summary};
    help[PP_COUNT(commands) + 1] = (struct argp_option){.doc = "Options:", .group = -1};
    const struct argp argp = {
        .options = help,
        .parser = parse_option,
        .args_doc = "COMMAND [ARGUMENT...]",
        .doc = PROGRAM_SUMMARY "\v`pyprof COMMAND --help` describes a command.",
    };

    /* Each line of a message in one write, so that a launched command's output cannot split it. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    argp_err_exit_status = EXIT_USAGE;
    argv[0] = "pyprof";
    struct choice choice = {0};
    if (argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &choice))
        return EXIT_FAILURE;
    PP_AUTO(pp_drop_memory) char *name = pp_format("pyprof %s", choice.command->name);
    argv[choice.position] = name;
    return choice.command->run(argc - choice.position, argv + choice.position);
}
