#include "cmd/session.h"

#include <errno.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/server/gate.h"
#include "base/clock.h"
#include "base/resource.h"
#include "cmd/messages.h"

void session_forget_secrets(void)
{
    unsetenv("PYPROF_PYROSCOPE_PASSWORD");
    unsetenv("PYPROF_PYROSCOPE_TOKEN");
    unsetenv(PP_TOKEN_VARIABLE);
}

/* Dispositions stay as they are, for a launched command to inherit. A blocked signal is delivered
 * even if it is ignored, as SIGINT is in a script's background job. */
static int take_signals(sigset_t *inherited_mask)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGCHLD);
    struct sigaction on_hangup;
    sigaction(SIGHUP, NULL, &on_hangup);
    if (on_hangup.sa_handler != SIG_IGN) /* nohup asks us to carry on. */
        sigaddset(&watched, SIGHUP);

    /* A write that fails must not end pyprof before the profile is safe. */
    sigset_t blocked = watched;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, inherited_mask);
    return signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* The sampler keeps files open for each of the target's threads. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit)) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int session_begin(struct session *session, const struct target_options *target,
                  bool stdout_is_taken)
{
    struct pp_error error;
    *session = (struct session){.target = target, .pid = target->pid};
    session->signals = take_signals(&session->inherited_mask);
    if (session->signals < 0) {
        pp_fail(&error, PP_ERROR_SYSTEM, "cannot watch for signals: %s", strerror(errno));
        return report_error(&error);
    }
    if (target->command) {
        session_forget_secrets();
        struct pp_launch_options options = {target->command, &session->inherited_mask,
                                            stdout_is_taken};
        if (!pp_launch_start(&session->launch, &options, &error)) {
            report_error(&error);
            pp_drop_fd(&session->signals);
            return session->launch.status;
        }
        session->launched = true;
        session->pid = session->launch.pid;
    }
    raise_descriptor_limit(); /* Only now, since the command would inherit it. */
    return EXIT_SUCCESS;
}

void session_release_signals(const struct session *session)
{
    sigprocmask(SIG_SETMASK, &session->inherited_mask, NULL);
}

struct pp_sampler_options session_sampler_options(const struct session *session,
                                                  struct pp_sampler_options how)
{
    how.pid = session->pid;
    how.match = session->target->match;
    how.subprocesses = session->target->subprocesses;
    how.launched = session->launched;
    return how;
}

char *session_title(const struct session *session)
{
    char **command = session->target->command;
    if (!command)
        return session->pid ? pp_format("Process %d", session->pid) : pp_strdup("Python processes");
    for (char **word = command; word[1] && strcmp(*word, "-c") != 0; word++) {
        bool is_module = !strcmp(*word, "-m") && word > command && strstr(word[-1], "python");
        if (is_module || !fnmatch("[!-]*.py", word[1], 0))
            return pp_strdup(basename(word[1]));
    }
    return pp_strdup(basename(*command));
}

enum session_event session_wait(struct session *session, int fd, int timeout_ms)
{
    return session_wait_either(session, fd, -1, timeout_ms);
}

enum session_event session_wait_either(struct session *session, int fd, int other_fd,
                                       int timeout_ms)
{
    struct pollfd watched[] = {
        {session->signals, POLLIN, 0}, {fd, POLLIN, 0}, {other_fd, POLLIN, 0}};
    poll(watched, PP_COUNT(watched), timeout_ms);
    enum session_event event =
        watched[1].revents || watched[2].revents ? SESSION_READABLE : SESSION_TIMEOUT;
    struct signalfd_siginfo signal;
    while (watched[0].revents && read(session->signals, &signal, sizeof signal) > 0) {
        if (signal.ssi_signo == SIGCHLD)
            continue;
        if (session->launched)
            pp_launch_forward(&session->launch, &signal);
        if (signal.ssi_signo != SIGINT && !session->terminated_at)
            session->terminated_at = pp_now();
        event = SESSION_INTERRUPTED;
    }
    return event;
}

bool session_await_command(struct session *session, int timeout_ms)
{
    int64_t deadline = pp_now() + timeout_ms * PP_MILLISECOND;
    while (session->launched && !pp_launch_reap(&session->launch)) {
        int left_ms = timeout_ms < 0 ? -1 : pp_milliseconds_until(deadline);
        if (!left_ms)
            return false;
        session_wait(session, -1, left_ms);
    }
    return true;
}

int session_end(struct session *session, int own_status)
{
    if (!session_await_command(session, 0))
        report_note("waiting for the command (pid %d) to end", session->pid);
    session_await_command(session, -1);
    pp_drop_fd(&session->signals);
    return session->launch.status ? session->launch.status : own_status;
}
