#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/resource.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/messages.h"
#include "cmd/options/output.h"
#include "cmd/options/py_spy.h"
#include "cmd/options/sampling.h"
#include "cmd/options/source.h"
#include "cmd/options/target.h"
#include "cmd/record_upload.h"
#include "cmd/session.h"
#include "proc/containers/cgroups.h"
#include "sampler/sampler.h"
#include "view/summary/summary.h"

#define ERASE_LINE "\r\033[K"
#define UNWRAPPED(text) "\033[?7l" text "\033[?7h" /* A wrapped line could not be erased. */

enum {
    PROGRESS_INTERVAL_MS = 1000,
    LAST_WORDS_MS = 500, /* For an interrupted command's traceback to come before the summary. */
};

struct record_options {
    struct target_options target;
    struct output_options output;
    struct pp_sampler_options sampling;
    bool source;
    size_t type;
    struct record_upload *upload;
};

enum { KEY_TIMELINE = 0x100 };

/* Whoever names no file and sits at a terminal wants to look at the result. */
static bool wants_page_too(const struct record_options *options)
{
    return !options->output.path && !options->output.format_name &&
           (options->source || isatty(STDERR_FILENO));
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    struct record_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->target;
        state->child_inputs[1] = state->child_inputs[2] = state->child_inputs[3] =
            &options->sampling;
        state->child_inputs[4] = &options->output;
        state->child_inputs[5] = &options->source;
        state->child_inputs[6] = options->upload;
        return 0;
    case KEY_TIMELINE:
        options->sampling.timeline = true;
        return 0;
    case ARGP_KEY_SUCCESS:
        options->type = output_recording_type(&options->output, options->sampling.tasks, state);
        if (!wants_page_too(options))
            source_check_format(options->source, options->output.format, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp record_argp = {
    .options =
        (const struct argp_option[]){
            {"timeline", KEY_TIMELINE, NULL, 0,
             "Keep the order of events too; the profile then grows with time", GROUP_SAMPLING},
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
            {.argp = &record_upload_argp},
            {.argp = &py_spy_argp},
            {0},
        },
    .doc = "Record where a Python program spends its CPU time and its wall time.\v"
           "Recording ends when the target exits, when the duration is over, or on Ctrl-C,\n"
           "SIGTERM or SIGHUP. The profile is written in each case; without --output, to a\n"
           "new file pyprof-DATE-TIME.pb.gz, and on a terminal as an HTML page too. pyprof\n"
           "then waits for a COMMAND that it started, and exits with that command's status.\n\n"
           "Examples:\n"
           "  pyprof record --pid 1234 --duration 30\n"
           "  pyprof record -o job.pb.gz -- python3 job.py",
};

static void draw_progress(struct pp_sampler *sampler, int64_t elapsed, int64_t duration)
{
    struct pp_quality quality = pp_sampler_quality(sampler);
    fprintf(stderr,
            ERASE_LINE UNWRAPPED("Recording %s%s%s: %" PRId64
                                 " sample%s, %d thread%s. Ctrl-C stops and saves."),
            pp_time_text(elapsed).text, duration ? " of " : "",
            duration ? pp_time_text(duration).text : "", quality.rounds, pp_plural(quality.rounds),
            quality.threads, pp_plural(quality.threads));
    fflush(stderr);
}

/* Returns whether a signal ended the recording. */
static bool wait_for_end(struct session *session, struct pp_sampler *sampler, int64_t duration)
{
    /* A line that redraws itself would erase what a launched command prints. */
    bool live = !session->launched && pp_terminal_is_capable(STDERR_FILENO), drawn;
    int64_t start = pp_now();
    enum session_event event;
    do {
        drawn = live && !pp_terminal_in_background(STDERR_FILENO);
        if (drawn)
            draw_progress(sampler, (pp_now() - start) / PP_SECOND * PP_SECOND, duration);
        event = session_wait(session, pp_sampler_finished_fd(sampler),
                             live ? PROGRESS_INTERVAL_MS : -1);
    } while (event == SESSION_TIMEOUT);
    if (drawn) {
        fputs(ERASE_LINE, stderr);
        fflush(stderr);
    }
    return event == SESSION_INTERRUPTED;
}

/* The profile is safe by now, so a failure here is only reported. */
static struct pp_output_file *save_page_beside(const char *path, const struct pp_view *view,
                                               struct pp_summary *summary)
{
    struct pp_error error;
    const struct pp_file_format *html = pp_file_format_choose("html", NULL, &error);
    PP_AUTO(pp_drop_memory) char *stem = pp_format("%.*s", (int)strcspn(path, "."), path);
    struct pp_output_file *file = pp_output_file_open_new(stem, html->endings[0], &error);
    if (file && pp_file_format_save(html, view, file, &error)) {
        summary->page = pp_output_file_path(file);
        summary->viewer = html->viewer;
    } else {
        report_error(&error);
    }
    return file;
}

static bool record(const struct record_options *options, struct session *session,
                   struct pp_output_file *file, struct pp_error *error)
{
    const struct pp_console console = pp_console_of(stderr);
    struct pp_sampler_options sampling = session_sampler_options(session, options->sampling);
    PP_AUTO(pp_sources_drop) struct pp_sources sources = {.python_only = true};
    sampling.sources = options->source ? &sources : NULL;
    PP_AUTO(pp_cgroups_drop) struct pp_cgroups *cgroups = pp_cgroups_new(false);
    sampling.cgroups = cgroups;
    struct pp_sampler *sampler = pp_sampler_start(&sampling, error);
    if (!sampler)
        return false;
    if (pp_sampler_quality(sampler).cores_out_of_reach && !options->sampling.stops.pause &&
        !options->sampling.stops.native)
        pp_console_paragraph(
            &console, PP_INK_WARNING, "Note:",
            "The target may run on cores that pyprof may not. A stack that changes "
            "there while it is read ends in " PP_MARKER_UNREADABLE
            ". To avoid that, let pyprof run on the target's cores, or use --pause.");
    bool interrupted = wait_for_end(session, sampler, options->sampling.duration);

    bool found_python = pp_sampler_stop(sampler, error);
    PP_AUTO(pp_profile_drop)
    struct pp_profile *profile = found_python ? pp_sampler_take(sampler) : NULL;
    struct pp_throttled throttled = pp_cgroups_throttled(cgroups);
    struct pp_summary summary = {.profile = profile,
                                 .target_throttled = throttled.target,
                                 .own_throttled = throttled.own,
                                 .quality = pp_sampler_quality(sampler),
                                 .rate = options->sampling.rate,
                                 .is_pprof = options->output.format == pp_file_formats,
                                 .viewer = options->output.format->viewer};
    pp_sampler_free(sampler);
    PP_AUTO(pp_drop_memory) char *title = session_title(session);
    struct pp_view view = {.profile = profile, .type = options->type, .title = title};
    if (options->source)
        source_offer(&view, &sources);
    bool saved = profile && pp_file_format_save(options->output.format, &view, file, error);
    PP_AUTO(pp_output_file_drop) struct pp_output_file *beside = NULL;
    if (saved && wants_page_too(options))
        beside = save_page_beside(pp_output_file_path(file), &view, &summary);
    record_upload_begin(options->upload, session, profile);

    session_await_command(session, interrupted ? LAST_WORDS_MS : 0);
    if (profile) { /* Even if it could not be saved, the summary has some of it. */
        summary.path = saved ? pp_output_file_path(file) : NULL;
        flockfile(stderr); /* The upload may have something to say meanwhile. */
        if (session->launched)
            fputc('\n', stderr);
        pp_summary_print(&console, &summary);
        funlockfile(stderr);
    }
    return saved;
}

static int run(int argc, char **argv)
{
    PP_AUTO(record_upload_drop) struct record_upload upload = {0};
    struct record_options options = {.upload = &upload};
    if (argp_parse(&record_argp, argc, argv, ARGP_IN_ORDER, NULL, &options))
        return EXIT_FAILURE;
    struct pp_error error;
    PP_AUTO(pp_output_file_drop) struct pp_output_file *file = output_open(&options.output, &error);
    if (!file || !record_upload_prepare(&upload, &error))
        return report_refusal(&error);
    if (options.target.command && isatty(STDERR_FILENO)) {
        const struct pp_console console = pp_console_of(stderr);
        pp_console_print(&console, PP_INK_FAINT, "Recording %s%s. Ctrl-C stops and saves.",
                         options.sampling.duration ? "for " : "until the command ends",
                         options.sampling.duration ? pp_time_text(options.sampling.duration).text
                                                   : "");
        fputc('\n', stderr);
    }
    struct session session;
    int status = session_begin(&session, &options.target, pp_output_file_is_stdout(file));
    if (status != EXIT_SUCCESS)
        return status;
    status = record(&options, &session, file, &error) ? EXIT_SUCCESS : report_error(&error);
    if (!record_upload_finish(&upload, &session))
        status = EXIT_FAILURE;
    return session_end(&session, status);
}

const struct command record_command = {
    .name = "record",
    .summary = "Profile a running process or a command",
    .argp = &record_argp,
    .run = run,
};
