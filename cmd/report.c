#include <stdlib.h>
#include <unistd.h>

#include "base/containers.h"
#include "cmd/command.h"
#include "cmd/messages.h"
#include "cmd/options/output.h"
#include "cmd/options/source.h"
#include "cmd/report_containers.h"
#include "profile/filter.h"
#include "profile/merge.h"
#include "profile/pile.h"
#include "view/report_table.h"

enum { DEFAULT_ROWS = 25 };
enum { GROUP_INPUT = GROUP_TARGET, GROUP_FILTER, GROUP_TABLE = GROUP_OUTPUT + 1 };

struct report_options {
    const char **inputs, **bases;
    bool average, source;
    bool shapes_table; /* An option for the table was given. */
    struct pp_filter filter;
    struct pp_table_options table;
    struct output_options output;
};

enum {
    KEY_BASE = 0x100,
    KEY_AVERAGE,
    KEY_FUNCTION,
    KEY_EXCLUDE,
    KEY_THREAD,
    KEY_LABEL,
    KEY_LINES,
    KEY_SORT,
    KEY_ROWS,
};

static bool wants_table(const struct report_options *options)
{
    return !options->output.path && !options->output.format_name;
}

static void check_options(const struct report_options *options, struct argp_state *state)
{
    struct pp_error error;
    if (!options->inputs)
        argp_error(state, "no profile; name a file or a folder, or - for standard input");
    if (!pp_filter_check(&options->filter, &error))
        argp_error(state, "%s", error.message);
    source_check_format(options->source, options->output.format, state);
    if (options->shapes_table && !wants_table(options))
        argp_error(state, "--lines, --sort and --rows are for the table, which is printed only "
                          "without --output and --format; to save it, write > FILE");
    if (options->bases && !wants_table(options) && !options->output.format->compares)
        argp_error(state, "%s cannot show a comparison; write .html or .svg, or leave out --output",
                   options->output.format->name);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct report_options *options = state->input;
    char *end;
    options->shapes_table |= key == KEY_LINES || key == KEY_SORT || key == KEY_ROWS;
    switch (key) {
    case ARGP_KEY_INIT:
        options->table.rows = DEFAULT_ROWS;
        state->child_inputs[0] = &options->output;
        state->child_inputs[1] = &options->source;
        return 0;
    case ARGP_KEY_ARG:
        arrput(options->inputs, argument);
        return 0;
    case KEY_BASE:
        arrput(options->bases, argument);
        return 0;
    case KEY_AVERAGE:
        options->average = true;
        return 0;
    case KEY_FUNCTION:
        arrput(options->filter.functions, argument);
        return 0;
    case KEY_EXCLUDE:
        arrput(options->filter.excluded, argument);
        return 0;
    case KEY_THREAD:
        arrput(options->filter.threads, argument);
        return 0;
    case KEY_LABEL:
        arrput(options->filter.labels, argument);
        return 0;
    case KEY_LINES:
        options->table.by_line = true;
        return 0;
    case KEY_SORT:
        options->table.by_total = !strcasecmp(argument, "total");
        if (!options->table.by_total && strcasecmp(argument, "self") != 0)
            argp_error(state, "--sort takes self or total, not '%s'", argument);
        return 0;
    case KEY_ROWS:
        options->table.rows = strtoul(argument, &end, 10);
        if (end == argument || *end || strchr(argument, '-'))
            argp_error(state, "--rows takes a whole number, or 0 for all, not '%s'", argument);
        return 0;
    case ARGP_KEY_SUCCESS:
        check_options(options, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp report_argp = {
    .options =
        (const struct argp_option[]){
            {"average", KEY_AVERAGE, NULL, 0, "Show the mean of the profiles, not their sum",
             GROUP_INPUT},
            {"base", KEY_BASE, "FILE", 0, "Compare with this earlier profile or folder",
             GROUP_INPUT},
            {"function", KEY_FUNCTION, "REGEX", 0, "Keep the stacks that have such a function",
             GROUP_FILTER},
            {"exclude", KEY_EXCLUDE, "REGEX", 0, "Drop the stacks that have such a function",
             GROUP_FILTER},
            {"thread", KEY_THREAD, "REGEX|TID", 0, "Keep these threads", GROUP_FILTER},
            {"label", KEY_LABEL, "KEY=VALUE", 0, "Keep the samples that have this label",
             GROUP_FILTER},
            {"lines", KEY_LINES, NULL, 0, "Give the table a row for each line", GROUP_TABLE},
            {"sort", KEY_SORT, "self|total", 0, "Order the table by this (default self)",
             GROUP_TABLE},
            {"rows", KEY_ROWS, "N", 0, "Print N rows, or all with 0 (default 25)", GROUP_TABLE},
            {0},
        },
    .parser = parse_option,
    .args_doc = "FILE|FOLDER...",
    .children =
        (const struct argp_child[]){
            {.argp = &output_argp},
            {.argp = &source_argp},
            {0},
        },
    .doc = "Merge, filter, compare and convert profiles.\v"
           "Reads pprof files of any tool, and folded stacks. Prints a table unless\n"
           "--output or --format is given.\n\n"
           "Examples:\n"
           "  pyprof report job.pb.gz --type wall --lines\n"
           "  pyprof report profiles/ --average -o day.html\n"
           "  pyprof report after.pb.gz --base before.pb.gz",
};

static struct pp_pile empty_pile(const struct report_options *options,
                                 const struct pp_output_file *file)
{
    return (struct pp_pile){.wants = containers_wanted_in,
                            .context = &options->filter,
                            .output = pp_output_file_path(file)};
}

/* Returns the position of the value type, or -1. */
static int load(struct pp_pile *pile, const char **paths, const char *type_name,
                struct pp_error *error)
{
    PP_EACH (path, paths)
        if (!pp_pile_load(pile, *path, error))
            return -1;
    if (!pile->count) {
        pp_fail(error, PP_ERROR_INPUT,
                "no profile is of that container; leave out --label to see which there are");
        return -1;
    }
    int type = pp_pile_choose_type(pile, type_name, error);
    if (type >= 0 && pile->coverage[type].count < pile->count)
        report_note("only %zu of the %zu profiles have the sample type %s",
                    pile->coverage[type].count, pile->count, pp_profile_type_name(pile->sum, type));
    return type;
}

/* Gives the view its base, which it returns for the caller to free. */
static struct pp_profile *load_base(const struct report_options *options, struct pp_view *view,
                                    size_t profiles_in_view, const struct pp_output_file *file,
                                    struct pp_error *error)
{
    PP_AUTO(pp_pile_drop) struct pp_pile pile = empty_pile(options, file);
    const char *unit = pp_profile_unit(view->profile, view->type);
    int type = load(&pile, options->bases, pp_profile_type_name(view->profile, view->type), error);
    if (pile.sum && !pp_profiles_can_meet(view->profile, pile.sum, error))
        type = -1;
    if (type >= 0 && strcasecmp(unit, pp_profile_unit(pile.sum, type)) != 0) {
        pp_fail(error, PP_ERROR_INPUT, "its unit is %s, not %s; choose another --type",
                pp_profile_unit(pile.sum, type), unit);
        type = -1;
    }
    if (type < 0) {
        pp_error_wrap(error, "--base");
        return NULL;
    }
    pp_filter_apply(&options->filter, pile.sum);
    containers_note_mixture(&options->filter, pile.sum, type, "the base");
    struct pp_profile *base = pp_profile_new_like(view->profile);
    pp_profile_merge(base, pile.sum);
    base->start_time = pile.sum->start_time;
    base->duration = pile.sum->duration;
    view->base = base;
    if (view->profile->duration && base->duration)
        view->base_scale = (double)view->profile->duration / (double)base->duration;
    else if (options->average)
        view->base_scale = (double)profiles_in_view / (double)pile.coverage[type].count;
    return base;
}

static char *make_title(const struct pp_pile *pile, bool average)
{
    if (pile->count > 1)
        return pp_format("%s of %zu profiles", average ? "Mean" : "Sum", pile->count);
    return pp_strdup(strcmp(pile->first_path, "-") ? basename(pile->first_path) : "standard input");
}

struct table {
    const struct pp_view *view;
    const struct pp_table_options *options;
};

static bool write_table(const void *content, FILE *out, struct pp_error *error)
{
    (void)error;
    const struct table *table = content;
    const struct pp_console console = pp_console_of(out);
    pp_report_table_print(&console, table->view, table->options);
    return true;
}

/* A profile's files are looked up from where pyprof runs, with its rights. */
static bool save_with_source(const struct report_options *options, struct pp_view *view,
                             struct pp_output_file *file, struct pp_error *error)
{
    struct pp_process *self = pp_process_open(getpid(), error);
    PP_AUTO(pp_sources_drop) struct pp_sources sources = {.process = self, .python_only = true};
    if (!self)
        return false;
    source_offer(view, &sources);
    bool saved = pp_file_format_save(options->output.format, view, file, error);
    pp_process_close(self);
    return saved;
}

static bool report(const struct report_options *options, struct pp_output_file *file,
                   struct pp_error *error)
{
    PP_AUTO(pp_pile_drop) struct pp_pile pile = empty_pile(options, file);
    int type = load(&pile, options->inputs, options->output.type_name, error);
    if (type < 0)
        return false;
    size_t count = pile.coverage[type].count;
    struct pp_table_options table = options->table;
    table.unfiltered = pp_profile_total(pile.sum, type);
    PP_AUTO(pp_drop_memory)
    char *missing = pp_filter_missing_label(&options->filter, pile.sum);
    if (missing)
        report_line(missing);
    pp_filter_apply(&options->filter, pile.sum);
    containers_note_mixture(&options->filter, pile.sum, type, "this");
    if (!wants_table(options) && table.unfiltered && !hmlen(pile.sum->samples))
        report_note("no sample passes the filters");
    /* A table divides for itself, since it can show fractions. */
    table.averaged = options->average && wants_table(options) ? count : 1;
    if (options->average && !wants_table(options))
        pp_pile_average(&pile, type);

    PP_AUTO(pp_drop_memory) char *title = make_title(&pile, options->average);
    struct pp_view view = {.profile = pile.sum, .base_scale = 1, .type = type, .title = title};
    PP_AUTO(pp_profile_drop)
    struct pp_profile *base =
        options->bases ? load_base(options, &view, table.averaged, file, error) : NULL;
    if (options->bases && !base)
        return false;
    if (wants_table(options))
        return pp_output_file_write(file, write_table, &(struct table){&view, &table}, error);
    return options->source ? save_with_source(options, &view, file, error)
                           : pp_file_format_save(options->output.format, &view, file, error);
}

static void drop_options(struct report_options *options)
{
    arrfree(options->inputs);
    arrfree(options->bases);
    pp_filter_drop(&options->filter);
}

static int run(int argc, char **argv)
{
    PP_AUTO(drop_options) struct report_options options = {0};
    if (argp_parse(&report_argp, argc, argv, 0, NULL, &options))
        return EXIT_FAILURE;
    struct pp_error error;
    PP_AUTO(pp_output_file_drop)
    struct pp_output_file *file =
        pp_output_file_open(options.output.path ? options.output.path : "-",
                            !wants_table(&options) && options.output.format->binary, &error);
    if (!file)
        return report_refusal(&error);
    return report(&options, file, &error) ? EXIT_SUCCESS : report_error(&error);
}

const struct command report_command = {
    .name = "report",
    .summary = "Merge, filter, compare and convert profiles",
    .argp = &report_argp,
    .run = run,
};
