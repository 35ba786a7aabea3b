#include "cmd/manual/reference.h"

#include <string.h>

#include "base/containers.h"
#include "cmd/command.h"
#include "cmd/options/list.h"

/* What surrounds each kind of text, before and after. */
struct markup {
    const char *section[2], *command[2], *paragraph[2], *example[2];
    const char *options_heading, *option[2], *help[2];
    const char *(*escape)(char character, bool starts_line, bool literal); /* NULL if plain. */
};

static const char *escape_man(char character, bool starts_line, bool literal)
{
    (void)literal;
    switch (character) {
    case '\\':
        return "\\e";
    case '-':
        return "\\-";
    case '\'':
        return "\\(aq";
    case '`':
        return "\\(ga";
    default:
        return starts_line && character == '.' ? "\\&." : NULL;
    }
}

static const char *escape_markdown(char character, bool starts_line, bool literal)
{
    (void)starts_line;
    return literal ? NULL : character == '|' ? "\\|" : character == '<' ? "&lt;" : NULL;
}

static const struct markup MAN = {
    .section = {".SH \"", "\"\n"},
    .command = {".SS \"pyprof ", "\"\n"},
    .paragraph = {".PP\n", "\n"},
    .example = {".PP\n.RS 4\n.EX\n", "\n.EE\n.RE\n"},
    .options_heading = "",
    .option = {".TP\n\\fB", "\\fR\n"},
    .help = {"", "\n"},
    .escape = escape_man,
};

static const struct markup MARKDOWN = {
    .section = {"\n## ", "\n"},
    .command = {"\n### pyprof ", "\n"},
    .paragraph = {"\n", "\n"},
    .example = {"\n```\n", "\n```\n"},
    .options_heading = "\n| Option | Meaning |\n|---|---|\n",
    .option = {"| `", "` | "},
    .help = {"", " |\n"},
    .escape = escape_markdown,
};

static void print(const struct markup *markup, const char *const around[2], const char *text)
{
    fputs(around[0], stdout);
    for (const char *c = text; *c; c++) {
        const char *escaped =
            markup->escape(*c, c == text || c[-1] == '\n', around == markup->example);
        if (escaped)
            fputs(escaped, stdout);
        else
            putchar(*c);
    }
    fputs(around[1], stdout);
}

/* Blank lines part paragraphs, and indented lines are examples. */
static void print_prose(const struct markup *markup, const char *text)
{
    while (*(text += strspn(text, "\n"))) {
        const bool indented = *text == ' ';
        const char *end = strchrnul(text, '\n');
        while (*end && end[1] && end[1] != '\n' && (end[1] == ' ') == indented)
            end = strchrnul(end + 1, '\n');
        PP_AUTO(pp_drop_memory) char *block = pp_format("%.*s", (int)(end - text), text);
        print(markup, indented ? markup->example : markup->paragraph, block);
        text = end;
    }
}

static const char *find_operands(const struct argp *argp)
{
    const char *found = argp->args_doc;
    for (const struct argp_child *child = argp->children; !found && child && child->argp; child++)
        found = find_operands(child->argp);
    return found;
}

static void print_usage(const struct markup *markup, const struct command *command)
{
    const char *operands = find_operands(command->argp);
    PP_AUTO(pp_drop_memory) char *forms = pp_strdup(operands ? operands : "");
    PP_AUTO(pp_drop_memory) char *usage = NULL;
    size_t size;
    FILE *out = pp_open_memory(&usage, &size);
    for (char *rest = forms, *form; (form = strsep(&rest, "\n"));)
        fprintf(out, "pyprof %s%s%s%s%s", command->name,
                command->argp->options ? " [OPTION...]" : "", *form ? " " : "", form,
                rest ? "\n" : "");
    pp_close_memory(out);
    print(markup, markup->example, usage);
}

static void print_options(const struct markup *markup, const struct argp *argp)
{
    PP_AUTO(pp_drop_array) struct listed_option *list = option_list(argp, false);
    if (list)
        fputs(markup->options_heading, stdout);
    PP_EACH (listed, list) {
        const struct argp_option *option = listed->option;
        const char letter[] = {'-', (char)option->key, ',', ' ', 0};
        PP_AUTO(pp_drop_memory)
        char *name = pp_format("%s--%s%s%s", option_has_letter(option) ? letter : "", option->name,
                               option->arg ? " " : "", option->arg ? option->arg : "");
        PP_AUTO(pp_drop_memory) char *help = option_help(listed);
        print(markup, markup->option, name);
        print(markup, markup->help, help);
    }
}

static void print_body(const struct markup *markup, const char *commands_title,
                       const char *status_title)
{
    print(markup, markup->section, commands_title);
    for (size_t i = 0; i < command_count; i++) {
        PP_AUTO(pp_drop_memory) char *doc = pp_strdup(commands[i]->argp->doc);
        char *details = doc;
        print(markup, markup->command, commands[i]->name);
        print_prose(markup, strsep(&details, "\v"));
        print_usage(markup, commands[i]);
        print_options(markup, commands[i]->argp);
        print_prose(markup, details ? details : "");
    }
    print(markup, markup->section, status_title);
    print_prose(markup,
                "0 for success, 1 for a failure and 2 for wrong usage. Where pyprof waits for a\n"
                "command that it started, it exits with that command's status.");
}

void reference_print_man(void)
{
    puts(".TH PYPROF 1 \"\" \"pyprof " PP_VERSION "\" \"User Commands\"\n"
         ".nh\n.ad l\n"
         ".SH NAME\npyprof \\- sampling profiler for Python programs\n"
         ".SH SYNOPSIS\n.B pyprof\n.I COMMAND\n.RI [ ARGUMENT ...]\n"
         ".SH DESCRIPTION");
    print_prose(&MAN, PROGRAM_SUMMARY "\nEach command takes --help, and pyprof itself --version.");
    print_body(&MAN, "COMMANDS", "EXIT STATUS");
}

void reference_print_markdown(void)
{
    puts(
        "# Options\n\n"
        "`make docs` writes this page from the tables in `cmd/`, which also give `--help`, the man "
        "page and\nthe completions.");
    print_body(&MARKDOWN, "Commands", "Exit status");
}
