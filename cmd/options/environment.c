#include "cmd/options/environment.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"
#include "cmd/messages.h"
#include "cmd/options/common.h"
#include "cmd/options/list.h"

#define PREFIX "PYPROF_"

enum { FIRST_LONG_KEY = UCHAR_MAX + 1 };

/* Every option of a command, under keys that are unique, and which of them the command line has. */
struct catalogue {
    struct argp_option *options;
    bool *given;
    bool has_target;
};

static char **arguments;
static ptrdiff_t first_typed_argument;
static char **used_variables;

static void list_options(const struct argp *argp, struct catalogue *catalogue)
{
    PP_AUTO(pp_drop_array) struct listed_option *list = option_list(argp, true);
    PP_EACH (listed, list) {
        struct argp_option copy = *listed->option;
        if (!option_has_letter(&copy))
            copy.key = FIRST_LONG_KEY + (int)arrlen(catalogue->options);
        arrput(catalogue->options, copy);
        arrput(catalogue->given, false);
    }
}

static bool names_target(const struct argp_option *option)
{
    return option->group == GROUP_TARGET && option->arg;
}

static error_t note_given(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    struct catalogue *catalogue = state->input;
    if (key == ARGP_KEY_ARG) {
        catalogue->has_target = true;
        state->next = state->argc;
        return 0;
    }
    for (ptrdiff_t i = 0; i < arrlen(catalogue->given); i++) {
        if (catalogue->options[i].key == key) {
            catalogue->given[i] = true;
            catalogue->has_target |= names_target(&catalogue->options[i]);
            return 0;
        }
    }
    return ARGP_ERR_UNKNOWN;
}

static void add_flag(const struct catalogue *catalogue, const char *name, const char *variable,
                     const char *value)
{
    static const char *const WORDS[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    size_t word = 0;
    while (word < PP_COUNT(WORDS) && strcasecmp(value, WORDS[word]) != 0)
        word++;
    if (word == PP_COUNT(WORDS)) {
        fprintf(stderr, "%s: %s takes true or false\n", arguments[0], variable);
        exit(EXIT_USAGE);
    }
    PP_AUTO(pp_drop_memory) char *meant = pp_format("%s%s", word % 2 ? "" : "no-", name);
    PP_EACH (option, catalogue->options)
        if (option->name && !strcmp(option->name, meant))
            arrput(arguments, pp_format("--%s", meant));
}

static void add_list(const char *name, char *list)
{
    for (char *item; (item = strsep(&list, ",\n"));) {
        PP_AUTO(pp_drop_memory) char *pair = pp_text_trim(item);
        if (*pair)
            arrput(arguments, pp_format("--%s=%s", name, pair));
    }
}

static char *variable_of(const struct argp_option *option)
{
    char *variable = pp_format(PREFIX "%s", option->name);
    for (char *c = variable; *c; c++)
        *c = (char)(*c == '-' ? '_' : toupper(*c));
    return variable;
}

static bool is_known(const struct catalogue *catalogue, const char *name)
{
    /* Two secrets, and what Kubernetes sets in every pod for a Service called pyprof-something. */
    static const char *const OTHERS[] = {PREFIX "PYROSCOPE_@(PASSWORD|TOKEN)", "*_SERVICE_HOST",
                                         "*_SERVICE_PORT*", "*_PORT_[0-9]*"};
    for (size_t i = 0; i < PP_COUNT(OTHERS); i++)
        if (!fnmatch(OTHERS[i], name, FNM_EXTMATCH))
            return true;
    PP_EACH (option, catalogue->options) {
        PP_AUTO(pp_drop_memory) char *variable = option->name ? variable_of(option) : NULL;
        if (variable && !strcmp(variable, name))
            return true;
    }
    return false;
}

/* No error, since a misspelling is not worth keeping an application from starting. */
static void note_unknown_variables(const struct catalogue *catalogue)
{
    for (char **entry = environ; *entry; entry++) {
        const char *value = strchr(*entry, '=');
        if (strncasecmp(*entry, PREFIX, strlen(PREFIX)) != 0 || !value || !value[1] ||
            !strncmp(value, "=tcp://", strlen("=tcp://"))) /* A Service again. */
            continue;
        PP_AUTO(pp_drop_memory) char *name = pp_format("%.*s", (int)(value - *entry), *entry);
        if (is_known(catalogue, name))
            continue;
        report_note("ignoring %s, which names no option; see `pyprof agent --help`", name);
    }
}

static void add_variable(const struct catalogue *catalogue, size_t index)
{
    const struct argp_option *option = &catalogue->options[index];
    if (option->flags & OPTION_HIDDEN) /* Such as those that refuse a secret as an argument. */
        return;
    bool is_list = option->arg && strchr(option->arg, '=');
    if ((catalogue->given[index] && !is_list) || (catalogue->has_target && names_target(option)))
        return;
    PP_AUTO(pp_drop_memory) char *variable = variable_of(option);
    const char *raw = getenv(variable);
    PP_AUTO(pp_drop_memory) char *value = pp_text_trim(raw ? raw : "");
    if (!*value)
        return;
    if (is_list)
        add_list(option->name, value);
    else if (option->arg)
        arrput(arguments, pp_format("--%s=%s", option->name, value));
    else
        add_flag(catalogue, option->name, variable, value);
    arrput(used_variables, pp_strdup(variable));
}

/* argp's errors speak of options, which the user may never have typed. */
static void name_variables(int status, void *unused)
{
    (void)unused;
    if (status != EXIT_USAGE || !arrlen(used_variables))
        return;
    fputs("Options also came from", stderr);
    PP_EACH (variable, used_variables)
        fprintf(stderr, " %s", *variable);
    fputs(".\n", stderr);
}

static void free_arguments(void)
{
    for (ptrdiff_t i = 1; i < first_typed_argument; i++)
        free(arguments[i]);
    arrfree(arguments);
}

error_t parse_with_environment(const struct argp *argp, int argc, char **argv, void *input)
{
    struct catalogue catalogue = {0};
    list_options(argp, &catalogue);
    arrput(catalogue.options, (struct argp_option){0});
    const struct argp flat = {.options = catalogue.options, .parser = note_given};
    /* --help, like a mistake, is for the real parser to answer whatever the variables hold. */
    bool understood = !argp_parse(&flat, argc, argv, ARGP_IN_ORDER | ARGP_SILENT, NULL, &catalogue);

    if (understood)
        note_unknown_variables(&catalogue);
    arrput(arguments, argv[0]);
    for (size_t i = 0; understood && i < arrlenu(catalogue.given); i++)
        add_variable(&catalogue, i);
    first_typed_argument = arrlen(arguments);
    atexit(free_arguments);
    for (int i = 1; i <= argc; i++)
        arrput(arguments, argv[i]);
    arrfree(catalogue.options);
    arrfree(catalogue.given);

    on_exit(name_variables, NULL);
    error_t status =
        argp_parse(argp, (int)arrlen(arguments) - 1, arguments, ARGP_IN_ORDER, NULL, input);
    PP_EACH (variable, used_variables)
        free(*variable);
    arrfree(used_variables);
    return status;
}
