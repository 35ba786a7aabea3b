#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/quantity.h"
#include "cmd/command.h"
#include "cmd/messages.h"
#include "cmd/options/sampling.h"
#include "cmd/options/target.h"
#include "cmd/session.h"
#include "sampler/inspect.h"
#include "view/dump/dump.h"

struct dump_options {
    struct target_options target;
    struct pp_sampler_options sampling;
    int64_t after;
    bool json, locals;
};

enum { KEY_AFTER = 0x100 };

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct dump_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->target;
        state->child_inputs[1] = &options->sampling;
        return 0;
    case 'j':
        options->json = true;
        return 0;
    case 'l':
        options->locals = true;
        return 0;
    case KEY_AFTER:
        options->after = parse_duration(argument, state);
        return 0;
    case ARGP_KEY_END:
        if (options->target.command && !options->after)
            options->after = PP_SECOND;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp dump_argp = {
    .options =
        (const struct argp_option[]){
            {"after", KEY_AFTER, "TIME", 0, "Wait this long first (default for a COMMAND: 1s)",
             GROUP_SAMPLING},
            {"json", 'j', NULL, 0, "Print JSON", GROUP_OUTPUT},
            {"locals", 'l', NULL, 0, "Show arguments and local variables, which may hold secrets",
             GROUP_OUTPUT},
            {0},
        },
    .parser = parse_option,
    .children = (const struct argp_child[]){{.argp = &target_argp}, {.argp = &frames_argp}, {0}},
    .doc = "Print what every thread of a Python program is doing now, innermost call first.\v"
           "The program may be hung or stopped, and is left as it is.\n\n"
           "Examples:\n"
           "  pyprof dump --pid 1234 --locals\n"
           "  pyprof dump --match 'celery.*worker' --json\n"
           "  pyprof dump --after 30s -- pytest",
};

/* A signal cuts the wait short. Returns whether a launched command is still there. */
static bool wait_for_moment(struct session *session, int64_t delay)
{
    const int64_t moment = pp_now() + delay;
    while (pp_now() < moment) {
        const enum session_event event = session_wait(session, -1, pp_milliseconds_until(moment));
        if (session->launched && session_await_command(session, 0))
            return false;
        if (event == SESSION_INTERRUPTED)
            break;
    }
    return true;
}

static bool dump(const struct dump_options *options, struct session *session,
                 struct pp_error *error)
{
    if (!wait_for_moment(session, options->after))
        return pp_fail(error, PP_ERROR_GONE,
                       "the command ended within %s, before its dump. Try a shorter --after",
                       pp_time_text(options->after).text);
    if (!session->launched)
        session_release_signals(session);
    struct pp_sampler_options sampling = session_sampler_options(session, options->sampling);
    PP_AUTO(pp_dump_drop) struct pp_dump stacks;
    if (!pp_inspect(&sampling, options->locals, &stacks, error))
        return false;
    const struct pp_console console = pp_console_of(stdout);
    if (options->json)
        pp_dump_print_json(stdout, &stacks);
    else
        pp_dump_print(&console, &stacks);
    const bool written = finish_output(error);
    PP_EACH (note, stacks.notes)
        report_line(*note);
    return written;
}

static int run(int argc, char **argv)
{
    struct dump_options options = {0};
    if (argp_parse(&dump_argp, argc, argv, ARGP_IN_ORDER, NULL, &options))
        return EXIT_FAILURE;
    struct session session;
    int status = session_begin(&session, &options.target, options.json);
    if (status != EXIT_SUCCESS)
        return status;
    struct pp_error error;
    status = dump(&options, &session, &error) ? EXIT_SUCCESS : report_error(&error);
    return session_end(&session, status);
}

const struct command dump_command = {
    .name = "dump",
    .summary = "Print every thread's stack now",
    .argp = &dump_argp,
    .run = run,
};
