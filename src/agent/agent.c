#include "agent/agent.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/archive.h"
#include "agent/parent.h"
#include "agent/publisher.h"
#include "agent/recorder.h"
#include "agent/server/gate.h"
#include "agent/server/server.h"
#include "base/clock.h"
#include "base/containers.h"

#define LONGEST_SLEEP (60 * PP_SECOND)
/* Counted from the signal. Kubernetes may leave a sidecar only 2 s. */
#define LAST_ANSWERS (500 * PP_MILLISECOND)
#define LAST_UPLOADS (1400 * PP_MILLISECOND)

struct agent {
    const struct pp_agent_options *options;
    struct pp_recorder recorder;
    struct pp_archive archive;
    struct pp_server *server;
    struct pp_publisher publisher;
    int root; /* A pidfd, which also tells of the target's end while the sampler rests. */
    bool ending;

    struct pp_span *window;
    int64_t cycle_start, window_due;
    unsigned short random[3];

    /* So that a lasting trouble is told once. */
    struct pp_error archive_failure;
    enum pp_error_kind told_refusal;
    bool told_waiting;
};

static void tell_refusal(struct agent *agent, const struct pp_error *refusal)
{
    if (refusal->kind == agent->told_refusal ||
        (refusal->kind != PP_ERROR_DENIED && refusal->kind != PP_ERROR_UNSUPPORTED))
        return;
    agent->told_refusal = refusal->kind;
    pp_log(agent->options->log, "leaving a process out: %s", refusal->message);
}

static void tell_of_targets(struct agent *agent, bool found)
{
    struct pp_error refusal;
    pp_sampler_targets(agent->recorder.sampler, &refusal);
    tell_refusal(agent, &refusal);
    if (found == agent->told_waiting && (found || !agent->ending))
        agent->options->log(found ? "found a Python process to profile"
                                  : "no Python process to profile; waiting for one");
    agent->told_waiting = !found;
}

static void archive(struct agent *agent, const struct pp_portion *portion)
{
    struct pp_error error = {0};
    bool failed_before = agent->archive_failure.kind;
    bool written = pp_archive_add(&agent->archive, portion, &error);
    if (written == failed_before && !agent->ending)
        agent->options->log(written ? "profiles are being written again" : error.message);
    agent->archive_failure = error;
}

static void plan_window(struct agent *agent)
{
    const struct pp_agent_options *options = agent->options;
    int64_t cycle = options->every ? options->every : options->window, now = pp_now();
    /* After a stall we go on from now, with no burst of catching up. */
    if (now > agent->cycle_start + options->window / 2)
        agent->cycle_start = now;
    agent->window_due =
        agent->cycle_start + (int64_t)(erand48(agent->random) * (double)(cycle - options->window));
    agent->cycle_start += cycle;
}

static void deliver_window(void *context, const struct pp_span *span);

static void begin_window(struct agent *agent)
{
    struct pp_error error;
    agent->window = pp_recorder_begin(&agent->recorder, agent->window_due + agent->options->window,
                                      deliver_window, agent, &error);
    if (agent->window)
        return;
    agent->ending |= error.kind == PP_ERROR_GONE;
    tell_refusal(agent, &error);
    plan_window(agent);
    agent->window_due = MAX(agent->window_due, pp_now() + agent->options->window);
}

static void deliver_window(void *context, const struct pp_span *span)
{
    struct agent *agent = context;
    agent->window = NULL;
    agent->cycle_start = agent->options->every ? agent->cycle_start : span->ends_at;
    plan_window(agent);
    if (!agent->ending && !agent->options->every)
        begin_window(agent);
    tell_of_targets(agent, arrlen(span->portions));
    PP_EACH (portion, span->portions) {
        if (agent->options->uploader)
            pp_publisher_submit(&agent->publisher, portion);
        if (agent->archive.folder)
            archive(agent, portion);
    }
}

static void take_signals(struct agent *agent)
{
    const struct pp_sampler_options *sampling = &agent->options->sampling;
    struct signalfd_siginfo signal;
    while (read(agent->options->signals, &signal, sizeof signal) > 0) {
        if (signal.ssi_signo == SIGCHLD) /* As PID 1 we get orphans too. */
            agent->ending |= pp_parent_command_has_ended(sampling->launched ? sampling->pid : 0);
        else if (!sampling->launched)
            agent->ending = true;
        else if (agent->window) /* The drain is worth profiling, but SIGKILL may end it. */
            agent->window->ends_at = pp_now();
    }
}

static void wait_for_work(struct agent *agent)
{
    struct pp_sampler *sampler = agent->recorder.sampler;
    struct pp_uploader *uploader = agent->options->uploader;
    enum { SIGNALS, SAMPLER, ROOT, SERVER, ORDERS };
    struct pollfd watched[] = {
        [SIGNALS] = {agent->options->signals, POLLIN, 0},
        [SAMPLER] = {sampler ? pp_sampler_finished_fd(sampler) : -1, POLLIN, 0},
        [ROOT] = {agent->root, POLLIN, 0},
        [SERVER] = {agent->server ? pp_server_fd(agent->server) : -1, POLLIN, 0},
        [ORDERS] = {uploader ? pp_uploader_order_fd(uploader) : -1, POLLIN, 0},
    };
    int64_t due = pp_recorder_due(&agent->recorder), now = pp_now();
    int64_t server_due = agent->server ? pp_server_due(agent->server) : INT64_MAX;
    due = MIN(due, agent->window ? now + LONGEST_SLEEP : agent->window_due);
    due = MIN(due, server_due);
    struct timespec timeout = pp_timespec(MAX(due - now, 0));
    ppoll(watched, PP_COUNT(watched), &timeout, NULL);
    agent->ending |= watched[SAMPLER].revents || watched[ROOT].revents;
    if (watched[SIGNALS].revents)
        take_signals(agent);
    if (watched[ORDERS].revents)
        pp_publisher_take_orders(&agent->publisher);
}

static void run(struct agent *agent)
{
    agent->cycle_start = pp_now();
    memcpy(agent->random, &agent->cycle_start, sizeof agent->random);
    plan_window(agent);
    while (!agent->ending) {
        pp_recorder_work(&agent->recorder);
        if (!agent->window && pp_now() >= agent->window_due)
            begin_window(agent);
        if (agent->server)
            pp_server_work(agent->server);
        if (agent->options->uploader)
            pp_publisher_update_offers(&agent->publisher);
        pp_recorder_rest(&agent->recorder);
        if (!agent->ending)
            wait_for_work(agent);
    }
}

static void tell_destinations(const struct agent *agent)
{
    const struct pp_agent_options *options = agent->options;
    if (options->output_dir)
        pp_log(options->log, "writing profiles to %s", options->output_dir);
    struct pp_upload_counts counts[PP_MAX_DESTINATIONS];
    size_t count = options->uploader ? pp_uploader_counts(options->uploader, counts) : 0;
    for (size_t i = 0; i < count; i++)
        pp_log(options->log, "uploading to %s", counts[i].destination);
    if (agent->server) {
        const struct pp_listener *listener = pp_server_listener(agent->server);
        pp_log(options->log, "listening on %s%s", listener->url,
               listener->loopback || options->token
                   ? ""
                   : " with no token; to demand one, set " PP_TOKEN_VARIABLE);
    }
}

static bool start(struct agent *agent, struct pp_error *error)
{
    const struct pp_agent_options *options = agent->options;
    struct pp_metric_sources sources = {
        &agent->recorder, options->output_dir ? &agent->archive : NULL, options->uploader};
    if (!pp_recorder_wake(&agent->recorder, error) ||
        (options->output_dir && !pp_archive_open(&agent->archive, error)))
        return false;
    if (options->listen) {
        agent->server = pp_server_start(options->listen, options->token, &sources, error);
        if (!agent->server)
            return false;
    }
    tell_destinations(agent);
    struct pp_error refusal;
    pp_sampler_targets(agent->recorder.sampler, &refusal);
    tell_refusal(agent, &refusal);
    return true;
}

bool pp_agent_run(const struct pp_agent_options *options, struct pp_error *error)
{
    struct agent agent = {
        .options = options,
        .archive = {.folder = options->output_dir, .limit = options->output_size},
        .publisher = {options->uploader, &agent.recorder, options->series, options->program, NULL},
        .root = (int)syscall(SYS_pidfd_open, options->sampling.pid, 0),
    };
    pp_recorder_init(&agent.recorder, &options->sampling);
    bool started = start(&agent, error);
    if (started)
        run(&agent);

    int64_t asked_at = pp_now();
    pp_recorder_finish(&agent.recorder);
    pp_server_stop(agent.server, asked_at + LAST_ANSWERS);
    if (options->uploader) /* What is not sent by then waits in the spool. */
        pp_uploader_stop(options->uploader, asked_at + LAST_UPLOADS);
    pp_publisher_drop(&agent.publisher);
    pp_drop_fd(&agent.root);
    if (agent.archive_failure.kind)
        *error = agent.archive_failure;
    return started && !agent.archive_failure.kind;
}
