#include <stdlib.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/terminal.h"
#include "cmd/command.h"
#include "cmd/messages.h"
#include "sampler/survey.h"
#include "view/survey.h"

enum { REASONS_SHOWN = 3 };

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key != 'j')
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

static const struct argp ps_argp = {
    .options = (const struct argp_option[]){{"json", 'j', NULL, 0, "Print JSON", 0}, {0}},
    .parser = parse_option,
    .doc = "List the Python processes in reach, and whether pyprof may attach to each.",
};

static void explain(const struct pp_survey *survey)
{
    int refused = 0;
    PP_EACH (entry, survey->entries)
        if (entry->reason && refused++ < REASONS_SHOWN)
            report_line(entry->reason);
    if (refused > REASONS_SHOWN)
        report_note("--json gives the reasons for the other %d", refused - REASONS_SHOWN);
    if (!arrlen(survey->entries))
        report_note(
            "no Python process is in reach. A container sees another's processes only with "
            "`--pid container:NAME` (Docker) or `shareProcessNamespace: true` (Kubernetes)");
    if (survey->unreadable)
        report_note("%d other process%s could not be read, and may be Python under another "
                    "name; CAP_SYS_PTRACE would tell",
                    survey->unreadable, survey->unreadable == 1 ? "" : "es");
}

static int run(int argc, char **argv)
{
    bool json = false;
    if (argp_parse(&ps_argp, argc, argv, 0, NULL, &json))
        return EXIT_FAILURE;
    struct pp_error error;
    PP_AUTO(pp_survey_drop) struct pp_survey survey;
    if (!pp_survey_take(&survey, &error))
        return report_error(&error);
    const struct pp_console console = pp_console_of(stdout);
    if (json)
        pp_survey_print_json(stdout, &survey);
    else
        pp_survey_print(&console, &survey, pp_terminal_columns(STDOUT_FILENO));
    if (!finish_output(&error))
        return report_error(&error);
    if (!json)
        explain(&survey);
    return EXIT_SUCCESS;
}

const struct command ps_command = {
    .name = "ps",
    .summary = "List the Python processes in reach",
    .argp = &ps_argp,
    .run = run,
};
