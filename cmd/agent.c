#include "agent/agent.h"

#include <stdlib.h>
#include <string.h>

#include "agent/parent.h"
#include "agent/server/gate.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "base/resource.h"
#include "cmd/command.h"
#include "cmd/messages.h"
#include "cmd/options/destinations.h"
#include "cmd/options/environment.h"
#include "cmd/options/sampling.h"
#include "cmd/options/target.h"
#include "cmd/session.h"

#define DEFAULT_FOLDER "pyprof-profiles"
#define DEFAULT_SIZE (INT64_C(256) << 20)
#define DEFAULT_WINDOW (10 * PP_SECOND)
#define SHORTEST_WINDOW (100 * PP_MILLISECOND)
#define LONGEST_WINDOW (3600 * PP_SECOND)

struct agent_options {
    struct target_options target;
    struct destination_options destinations;
    struct pp_address address;
    const char *token_file;
    struct pp_agent_options agent;
};

enum {
    KEY_WINDOW = 0x100,
    KEY_EVERY,
    KEY_OUTPUT_DIR,
    KEY_OUTPUT_SIZE,
    KEY_LISTEN,
    KEY_TOKEN_FILE,
    KEY_TOKEN
};

static void settle_options(struct agent_options *options, struct argp_state *state)
{
    struct pp_agent_options *agent = &options->agent;
    if (agent->window < SHORTEST_WINDOW || agent->window > LONGEST_WINDOW)
        argp_error(state, "--window takes a time from 100ms to 1h");
    if (agent->every && agent->every < agent->window)
        argp_error(state, "--every is shorter than the window of %s; shorten --window too",
                   pp_time_text(agent->window).text);
    if (agent->every == agent->window)
        agent->every = 0;
    if (options->token_file && !agent->listen)
        argp_error(state, "--listen-token-file needs --listen");
    if (!agent->output_dir && !agent->listen && !destinations_given(&options->destinations))
        agent->output_dir = DEFAULT_FOLDER;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct agent_options *options = state->input;
    struct pp_agent_options *agent = &options->agent;
    struct pp_error error;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->target;
        state->child_inputs[1] = state->child_inputs[2] = &agent->sampling;
        state->child_inputs[3] = state->child_inputs[4] = &options->destinations;
        return 0;
    case KEY_WINDOW:
        agent->window = parse_duration(argument, state);
        return 0;
    case KEY_EVERY:
        agent->every = parse_duration(argument, state);
        return 0;
    case KEY_OUTPUT_DIR:
        if (!*argument)
            argp_error(state, "--output-dir takes the name of a folder");
        agent->output_dir = argument;
        return 0;
    case KEY_OUTPUT_SIZE:
        agent->output_size = parse_size(argument, state);
        return 0;
    case KEY_LISTEN:
        if (!pp_address_parse(argument, &options->address, &error))
            argp_error(state, "%s", error.message);
        agent->listen = &options->address;
        return 0;
    case KEY_TOKEN_FILE:
        options->token_file = argument;
        return 0;
    case KEY_TOKEN:
        argp_error(state, "anyone can read a command line, so give the token in " PP_TOKEN_VARIABLE
                          " or with --listen-token-file");
        return 0;
    case ARGP_KEY_SUCCESS:
        settle_options(options, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp agent_argp = {
    .options =
        (const struct argp_option[]){
            {"window", KEY_WINDOW, "TIME", 0, "The length of each profile (default 10s)",
             GROUP_SAMPLING},
            {"every", KEY_EVERY, "TIME", 0,
             "Record only one window in each TIME, at a random point of it", GROUP_SAMPLING},
            {"output-dir", KEY_OUTPUT_DIR, "DIR", 0,
             "Keep profiles in DIR (without any destination, in " DEFAULT_FOLDER ")", GROUP_OUTPUT},
            {"output-size", KEY_OUTPUT_SIZE, "SIZE", 0,
             "Delete the oldest of them beyond this size (default 256M)", GROUP_OUTPUT},
            {"listen", KEY_LISTEN, "[HOST:]PORT", 0,
             "Serve profiles, /metrics and /healthz (default host: loopback)", GROUP_OUTPUT},
            {"listen-token-file", KEY_TOKEN_FILE, "FILE", 0,
             "Demand the token in FILE (or set " PP_TOKEN_VARIABLE ")", GROUP_OUTPUT},
            /* Or it would pass as short for the one above. */
            {"listen-token", KEY_TOKEN, "SECRET", OPTION_HIDDEN, NULL, 0},
            {0},
        },
    .parser = parse_option,
    .children =
        (const struct argp_child[]){
            {.argp = &target_argp},
            {.argp = &rate_argp},
            {.argp = &frames_argp},
            {.argp = &destinations_argp},
            {.argp = &spool_argp},
            {0},
        },
    .doc = "Profile all the time, and keep, upload or serve the profiles.\v"
           "Without a target it profiles every Python process that it can see, now or\n"
           "later. With a COMMAND it is that command's parent: it passes signals on, and\n"
           "exits only when the command does, with its status.\n\n"
           "Each option has a variable: --output-dir is PYPROF_OUTPUT_DIR, and so on.\n\n"
           "Examples:\n"
           "  pyprof agent --match gunicorn --output-dir /var/lib/pyprof\n"
           "  pyprof agent --pyroscope http://pyroscope:4040 -- gunicorn app:app",
};

static bool profile(struct agent_options *options, struct pp_error *error)
{
    PP_AUTO(pp_uploader_drop) struct pp_uploader *uploader = NULL;
    if (destinations_given(&options->destinations)) {
        uploader = pp_uploader_start(&options->destinations.upload, error);
        if (!uploader)
            return false;
    }
    options->agent.uploader = uploader;
    options->agent.series = options->destinations.series;
    return pp_agent_run(&options->agent, error);
}

static void drop_options(struct agent_options *options)
{
    destinations_drop(&options->destinations);
}

static int run(int argc, char **argv)
{
    PP_AUTO(drop_options)
    struct agent_options options = {
        .target.optional = true,
        .destinations.continuous = true,
        .agent = {.window = DEFAULT_WINDOW, .output_size = DEFAULT_SIZE, .log = report_line},
    };
    if (parse_with_environment(&agent_argp, argc, argv, &options))
        return EXIT_FAILURE;
    /* Only wrong usage keeps a command from starting; any other failure costs just the profiles. */
    struct pp_error error;
    PP_AUTO(pp_drop_memory) char *token = NULL;
    bool usable = !options.agent.listen || pp_gate_find_token(options.token_file, &token, &error);
    options.agent.token = token;
    session_forget_secrets();

    struct pp_launch launch = {0};
    char **command = options.target.command;
    if (command && pp_parent_run(command, &launch, report_line) == PP_SIDE_DONE)
        return launch.status;
    struct session session;
    int status = session_begin(&session, &(struct target_options){0}, false);
    if (status != EXIT_SUCCESS)
        return status;
    session.target = &options.target;
    session.pid = command ? launch.pid : options.target.pid;
    PP_AUTO(pp_drop_memory) char *program = command ? session_title(&session) : pp_strdup("python");

    struct pp_agent_options *agent = &options.agent;
    agent->signals = session.signals;
    agent->program = program;
    agent->sampling = session_sampler_options(&session, agent->sampling);
    agent->sampling.launched = command; /* By our parent side, not by the session. */
    return session_end(&session,
                       usable && profile(&options, &error) ? EXIT_SUCCESS : report_error(&error));
}

const struct command agent_command = {
    .name = "agent",
    .summary = "Profile continuously, and keep, upload or serve the profiles",
    .argp = &agent_argp,
    .run = run,
};
