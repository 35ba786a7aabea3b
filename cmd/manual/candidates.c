#include "cmd/manual/candidates.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/options/list.h"
#include "sampler/survey.h"
#include "view/formats.h"

enum { MEANING_COLUMNS = 60 };

static void print_processes(void)
{
    struct pp_error error;
    PP_AUTO(pp_survey_drop) struct pp_survey survey;
    if (!pp_survey_take(&survey, &error))
        return;
    PP_EACH (entry, survey.entries) {
        PP_AUTO(pp_drop_memory) char *command = pp_text_fit(entry->command, MEANING_COLUMNS);
        printf("%d\t%s\n", entry->pid, command);
    }
}

static void print_types(void)
{
    PP_AUTO(pp_profile_drop) struct pp_profile *model = pp_profile_new_recording(1, true);
    for (size_t type = 0; type <= PP_VALUE_TASK; type++)
        puts(pp_profile_type_name(model, type));
}

/* A placeholder in --help tells what it stands for, or lists its choices, as "self|total" does. */
static void print_values(const char *placeholder)
{
    const bool files = strstr(placeholder, "FILE"), folders = !strcmp(placeholder, "DIR");
    puts(files ? "files" : folders ? "folders" : "words");
    if (!strcmp(placeholder, "PID"))
        print_processes();
    else if (!strcmp(placeholder, "TYPE"))
        print_types();
    else if (!strcmp(placeholder, "FORMAT"))
        for (const struct pp_file_format *format = pp_file_formats; format->name; format++)
            printf("%s\t%s\n", format->name, format->endings[0]);
    else if (islower(*placeholder))
        for (const char *c = placeholder; c == placeholder || c[-1]; c++)
            putchar(*c && *c != '|' ? *c : '\n');
}

/* The placeholder of the option that `word` names, up to any "=", if it takes a value. */
static const char *placeholder_of(struct listed_option *options, const char *word)
{
    PP_AUTO(pp_drop_memory) char *name = pp_format("%.*s", (int)strcspn(word, "="), word);
    PP_EACH (listed, options) {
        const struct argp_option *option = listed->option;
        const char letter[] = {'-', (char)option->key, 0};
        if ((option_has_letter(option) && !strcmp(name, letter)) ||
            (!strncmp(name, "--", 2) && !strcmp(name + 2, option->name)))
            return option->arg;
    }
    return NULL;
}

static void print_arguments(const struct argp *argp, char **words, int count)
{
    for (int i = 1; !argp->args_doc && i < count - 1; i++) {
        if (!strcmp(words[i], "--")) {
            puts(i == count - 2 ? "programs" : "files");
            return;
        }
    }
    PP_AUTO(pp_drop_array) struct listed_option *options = option_list(argp, false);
    const char *current = words[count - 1], *previous = words[count - 2];
    const char *placeholder = strchr(previous, '=') ? NULL : placeholder_of(options, previous);
    if (!placeholder && strchr(current, '='))
        placeholder = placeholder_of(options, current);
    if (!placeholder && *current != '-')
        placeholder = argp->args_doc;
    if (placeholder) {
        print_values(placeholder);
        return;
    }
    puts("words\n--help\tDescribe this command");
    PP_EACH (listed, options)
        printf("--%s\t%s\n", listed->option->name, listed->option->doc);
}

void candidates_print(char **words, int count)
{
    if (count <= 1)
        puts("words\n--help\tList the commands\n--version\tPrint the version");
    for (size_t i = 0; i < command_count; i++) {
        if (count <= 1)
            printf("%s\t%s\n", commands[i]->name, commands[i]->summary);
        else if (!strcmp(words[0], commands[i]->name))
            print_arguments(commands[i]->argp, words, count);
    }
}
