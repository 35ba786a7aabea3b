#include <ctype.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/resource.h"
#include "base/terminal.h"
#include "cmd/command.h"
#include "cmd/held_output.h"
#include "cmd/messages.h"
#include "cmd/options/output.h"
#include "cmd/options/py_spy.h"
#include "cmd/options/sampling.h"
#include "cmd/options/source.h"
#include "cmd/options/target.h"
#include "view/summary/summary.h"
#include "view/top/screen.h"

#define KEYS "q quit  s sort  t time  l lines  p pause  r reset  w write"

enum { PLAIN_ROWS = 15, PLAIN_COLUMNS = 110 };

struct top_options {
    struct target_options target;
    struct output_options output;
    struct pp_sampler_options sampling;
    bool source;
    int64_t interval;
    size_t type;
};

struct top {
    const struct top_options *options;
    struct session session;
    struct pp_sampler *sampler;
    struct pp_screen *screen; /* NULL for plain tables. */
    struct pp_live live;
    struct pp_sources *sources; /* NULL without --source. */
    char *title;
    bool paused, ended;
    struct pp_error message; /* In place of the keys, until the next key. */
};

enum { KEY_INTERVAL = 0x100 };

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct top_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        options->interval = PP_SECOND;
        state->child_inputs[0] = &options->target;
        state->child_inputs[1] = state->child_inputs[2] = state->child_inputs[3] =
            &options->sampling;
        state->child_inputs[4] = &options->output;
        state->child_inputs[5] = &options->source;
        return 0;
    case KEY_INTERVAL:
        options->interval = parse_duration(argument, state);
        return 0;
    case ARGP_KEY_SUCCESS:
        if (options->output.path && !strcmp(options->output.path, "-"))
            argp_error(state, "top prints its tables on standard output; give --output a file");
        options->type = output_recording_type(&options->output, options->sampling.tasks, state);
        source_check_format(options->source, options->output.format, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp top_argp = {
    .options =
        (const struct argp_option[]){
            {"interval", KEY_INTERVAL, "TIME", 0, "Refresh this often (default 1s)",
             GROUP_SAMPLING},
            {0},
        },
    .parser = parse_option,
    .children =
        (const struct argp_child[]){
            {.argp = &target_argp},
            {.argp = &duration_argp},
            {.argp = &rate_argp},
            {.argp = &frames_argp},
            {.argp = &output_argp},
            {.argp = &source_argp},
            {.argp = &py_spy_argp},
            {0},
        },
    .doc = "Show the hottest functions of a Python program, live.\v"
           "Keys: " KEYS "\n\n"
           "Without a terminal, a plain table is printed at each refresh. With --output, the\n"
           "profile is also written at the end.",
};

static bool save(const struct top *top, struct pp_error *outcome)
{
    const struct output_options *output = &top->options->output;
    if (!top->live.sum)
        return pp_fail(outcome, PP_ERROR_INPUT, "Nothing has been sampled yet");
    struct pp_view view = {.profile = top->live.sum, .type = top->live.type, .title = top->title};
    if (top->sources)
        source_offer(&view, top->sources);
    PP_AUTO(pp_output_file_drop) struct pp_output_file *file = output_open(output, outcome);
    if (!file || !pp_file_format_save(output->format, &view, file, outcome))
        return false;
    const char *path = pp_output_file_path(file);
    snprintf(outcome->message, sizeof outcome->message, "Wrote %s", path ? path : output->path);
    return true;
}

static void take_window(struct top *top)
{
    pp_live_add(&top->live, pp_sampler_take(top->sampler));
    struct pp_quality quality = pp_sampler_quality(top->sampler);
    const struct target_options *target = &top->options->target;
    PP_AUTO(pp_drop_memory)
    char *chosen = target->match ? pp_strdup(target->match) : pp_format("pid %d", top->session.pid);
    free(top->title);
    top->title = quality.processes ? pp_format("%s, Python %s", chosen, quality.python)
                                   : pp_format("%s, waiting for Python", chosen);
}

static void obey(struct top *top, int key)
{
    struct pp_live *live = &top->live;
    *top->message.message = 0;
    if (key == 's') {
        live->order = (live->order + 1) % PP_LIVE_ORDERS;
    } else if (key == 't') {
        size_t count = live->sum ? live->sum->type_count : PP_VALUE_TASK;
        pp_live_show(live, live->type + 1 < count ? live->type + 1 : PP_VALUE_CPU,
                     live->ranking.by_line);
    } else if (key == 'l') {
        pp_live_show(live, live->type, !live->ranking.by_line);
    } else if (key == 'p' || key == ' ') {
        top->paused = !top->paused; /* The sampler keeps what it gathers meanwhile. */
    } else if (key == 'r' && !top->ended) {
        pp_profile_free(pp_sampler_take(top->sampler));
        pp_live_reset(live);
        top->paused = false;
    } else if (key == 'w') {
        save(top, &top->message);
    }
}

static void draw(const struct top *top)
{
    const char *footer = *top->message.message ? top->message.message
                         : top->ended
                             ? "The target has exited.  q quit  s sort  t time  l lines  w write"
                         : top->paused ? "Paused.  " KEYS
                                       : KEYS;
    pp_screen_draw(&top->live, top->title, footer);
}

static bool sampler_has_finished(const struct top *top)
{
    struct pollfd finished = {pp_sampler_finished_fd(top->sampler), POLLIN, 0};
    return poll(&finished, 1, 0) > 0;
}

static void watch_on_screen(struct top *top)
{
    const struct top_options *options = top->options;
    int64_t due = pp_now() + MIN(options->interval, PP_SECOND / 4);
    for (;;) {
        draw(top);
        int timeout_ms = top->ended ? -1 : pp_milliseconds_until(due);
        int finished_fd = top->ended ? -1 : pp_sampler_finished_fd(top->sampler);
        if (session_wait_either(&top->session, STDIN_FILENO, finished_fd, timeout_ms) ==
            SESSION_INTERRUPTED)
            return;
        for (int key; (key = pp_screen_key()) != PP_KEY_NONE;) {
            key = isascii(key) ? tolower(key) : 0;
            if (key == 'q')
                return;
            obey(top, key);
        }
        bool finished = sampler_has_finished(top);
        if (top->ended || (pp_now() < due && !finished))
            continue;
        due = pp_now() + options->interval;
        if (finished && (options->sampling.duration || !pp_sampler_quality(top->sampler).processes))
            return;
        if (finished || !top->paused)
            take_window(top);
        top->ended = finished;
    }
}

static bool print_table(const struct top *top)
{
    int columns = pp_terminal_columns(STDOUT_FILENO);
    pp_live_print(&top->live, stdout, top->title, PLAIN_ROWS, columns ? columns : PLAIN_COLUMNS);
    putchar('\n');
    return !fflush(stdout);
}

/* Ends when nobody reads any more, too. */
static void watch_plainly(struct top *top)
{
    int64_t due = pp_now() + top->options->interval;
    while (session_wait(&top->session, pp_sampler_finished_fd(top->sampler),
                        pp_milliseconds_until(due)) == SESSION_TIMEOUT) {
        if (pp_now() < due)
            continue;
        due = pp_now() + top->options->interval;
        take_window(top);
        if (!print_table(top))
            return;
    }
}

static bool watch(struct top *top, struct pp_error *error)
{
    const struct top_options *options = top->options;
    struct pp_sampler_options sampling = session_sampler_options(&top->session, options->sampling);
    sampling.sources = top->sources;
    top->screen = pp_screen_open(!options->sampling.stops.native && !options->sampling.stops.pause);
    if (!top->screen && pp_screen_is_possible())
        report_note(
            "ncurses cannot drive this terminal, so top prints plain tables; try TERM=xterm");
    top->sampler = pp_sampler_start(&sampling, error);
    if (top->sampler)
        (top->screen ? watch_on_screen : watch_plainly)(top);
    pp_screen_close(&top->screen);
    if (!top->sampler || !pp_sampler_stop(top->sampler, error))
        return false;
    if (!top->ended)
        take_window(top);
    print_table(top);
    const struct pp_quality quality = pp_sampler_quality(top->sampler);
    const struct pp_console console = pp_console_of(stderr);
    pp_summary_print_quality(&console, &quality);
    return !options->output.path || save(top, error);
}

static int run(int argc, char **argv)
{
    struct top_options options = {0};
    if (argp_parse(&top_argp, argc, argv, ARGP_IN_ORDER, NULL, &options))
        return EXIT_FAILURE;
    struct pp_error error;
    PP_AUTO(pp_output_file_drop)
    struct pp_output_file *writable =
        options.output.path ? output_open(&options.output, &error) : NULL;
    if (options.output.path && !writable)
        return report_refusal(&error);

    PP_AUTO(pp_sources_drop) struct pp_sources sources = {.python_only = true};
    struct top top = {.options = &options,
                      .sources = options.source ? &sources : NULL,
                      .live.type = MAX(options.type, PP_VALUE_CPU)};
    PP_AUTO(pp_drop_file) FILE *held = NULL;
    off_t replayed = 0;
    int status = options.target.command && pp_screen_is_possible()
                     ? held_output_begin(&top.session, &options.target, &held)
                     : session_begin(&top.session, &options.target, false);
    if (status == EXIT_SUCCESS) {
        status = watch(&top, &error) ? EXIT_SUCCESS : report_error(&error);
        pp_sampler_free(top.sampler);
        pp_live_reset(&top.live);
        free(top.title);
        held_output_replay(held, &replayed);
        status = session_end(&top.session, status);
    }
    held_output_replay(held, &replayed);
    return status;
}

const struct command top_command = {
    .name = "top",
    .summary = "Show the hottest functions, live",
    .argp = &top_argp,
    .run = run,
};
