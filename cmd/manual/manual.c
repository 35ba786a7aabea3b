#include <stdlib.h>
#include <string.h>

#include "base/embed.h"
#include "base/resource.h"
#include "cmd/command.h"
#include "cmd/manual/candidates.h"
#include "cmd/manual/reference.h"
#include "cmd/messages.h"

PP_EMBED(bash_script, "cmd/manual/completion.bash");
PP_EMBED(zsh_script, "cmd/manual/completion.zsh");
PP_EMBED(fish_script, "cmd/manual/completion.fish");
PP_EMBED(own_licence, "LICENSE");

extern const char linked_notices[] __attribute__((weak)); /* Only in the static binary. */

static void print_licences(void)
{
    fputs(own_licence, stdout);
    if (linked_notices)
        printf("\n%s", linked_notices);
}

static const struct form {
    const char *name;
    void (*print)(void);
    const char *script;
} FORMS[] = {
    {"man", .print = reference_print_man}, {"markdown", .print = reference_print_markdown},
    {"bash", .script = bash_script},       {"zsh", .script = zsh_script},
    {"fish", .script = fish_script},       {"licences", .print = print_licences},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    const struct form **chosen = state->input;
    if (key != ARGP_KEY_ARG && key != ARGP_KEY_NO_ARGS)
        return ARGP_ERR_UNKNOWN;
    for (size_t i = 0; argument && i < PP_COUNT(FORMS); i++)
        if (!strcasecmp(argument, FORMS[i].name))
            *chosen = &FORMS[i];
    if (!*chosen || state->arg_num)
        argp_error(state, "name one of %s", manual_command.argp->args_doc);
    return 0;
}

static const struct argp manual_argp = {
    .parser = parse_option,
    .args_doc = "man|markdown|bash|zsh|fish|licences",
    .doc = "Print the reference of all options, the completions for a shell, or the licences.\v"
           "Examples:\n"
           "  pyprof manual man | man -l -\n"
           "  source <(pyprof manual bash)",
};

static int run(int argc, char **argv)
{
    const struct form *form = NULL;
    if (argc > 1 && !strcmp(argv[1], "candidates")) /* Only the completions ask for this. */
        candidates_print(argv + 2, argc - 2);
    else if (argp_parse(&manual_argp, argc, argv, 0, NULL, &form))
        return EXIT_FAILURE;
    else if (form->print)
        form->print();
    else
        fputs(form->script, stdout);
    struct pp_error error;
    return finish_output(&error) ? EXIT_SUCCESS : report_error(&error);
}

const struct command manual_command = {
    .name = "manual",
    .summary = "Print the man page, shell completions or licences",
    .argp = &manual_argp,
    .run = run,
};
