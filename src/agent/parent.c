#include "agent/parent.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/resource.h"

/* For the sampling side to write and send its last profile, once the command has ended. */
#define LAST_FLUSH (1900 * PP_MILLISECOND)

/* All but faults, and those with which a shell stops the whole job. */
static sigset_t forwarded_signals(void)
{
    static const int KEPT[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE, SIGTRAP,
                               SIGSYS,  SIGTSTP, SIGTTIN, SIGTTOU};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < PP_COUNT(KEPT); i++)
        sigdelset(&signals, KEPT[i]);
    return signals;
}

/* Reaps every child that has ended, up to `spared`. Returns whether that one has ended. */
static bool reap_others(pid_t spared, pid_t *watched, siginfo_t *its_end)
{
    for (;;) {
        siginfo_t child = {0};
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) || !child.si_pid)
            return false;
        if (child.si_pid == spared)
            return true;
        waitpid(child.si_pid, NULL, 0);
        if (watched && child.si_pid == *watched) {
            *watched = 0;
            *its_end = child;
        }
    }
}

bool pp_parent_command_has_ended(pid_t command)
{
    return reap_others(command, NULL, NULL);
}

static void report_end(const siginfo_t *end, pp_logger *log)
{
    if (end->si_code != CLD_EXITED || end->si_status)
        pp_log(log, "profiling has stopped (%s); the command is not affected",
               end->si_code == CLD_EXITED ? "see above" : strsignal(end->si_status));
}

static void forward_signals(int signals, const struct pp_launch *launch, pid_t sampling)
{
    struct signalfd_siginfo signal;
    while (read(signals, &signal, sizeof signal) > 0) {
        /* A log line into a closed pipe raises a SIGPIPE that is ours alone. */
        if (signal.ssi_signo == SIGCHLD || (pid_t)signal.ssi_pid == getpid())
            continue;
        pp_launch_forward(launch, &signal);
        if (sampling && signal.ssi_signo == SIGTERM)
            kill(sampling, SIGTERM);
    }
}

static void supervise(struct pp_launch *launch, pid_t sampling, int signals, pp_logger *log)
{
    /* The command is not our child yet, and a sampling side that hangs must not keep us. */
    PP_AUTO(pp_drop_fd) int command = (int)syscall(SYS_pidfd_open, launch->pid, 0);
    int64_t deadline = 0;
    for (;;) {
        siginfo_t end = {0};
        bool ended = reap_others(launch->pid, &sampling, &end);
        if (end.si_pid)
            report_end(&end, log);
        if (ended && pp_launch_reap(launch))
            return;
        struct pollfd watched[] = {{signals, POLLIN, 0}, {command, POLLIN, 0}};
        if (!poll(watched, PP_COUNT(watched), deadline ? pp_milliseconds_until(deadline) : -1)) {
            if (sampling)
                kill(sampling, SIGKILL);
            deadline = 0;
        }
        if (watched[1].revents) {
            pp_drop_fd(&command);
            deadline = pp_now() + LAST_FLUSH;
        }
        forward_signals(signals, launch, sampling);
    }
}

/* If memory runs out, the kernel should take us and not the application. */
static void volunteer_for_oom_killer(void)
{
    PP_AUTO(pp_drop_fd) int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        dprintf(fd, "1000");
}

static enum pp_side start_command(const struct pp_launch_options *options, struct pp_launch *launch,
                                  int to_parent, pp_logger *log)
{
    struct pp_error error;
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* Orphans stay our descendants, and so stay readable. */
    bool started = pp_launch_start(launch, options, &error);
    if (!started)
        log(error.message);
    TEMP_FAILURE_RETRY(write(to_parent, launch, sizeof *launch));
    volunteer_for_oom_killer();
    return started ? PP_SIDE_SAMPLING : PP_SIDE_DONE;
}

enum pp_side pp_parent_run(char *const *command, struct pp_launch *launch, pp_logger *log)
{
    *launch = (struct pp_launch){.status = EXIT_FAILURE};
    sigset_t forwarded = forwarded_signals(), inherited;
    sigprocmask(SIG_BLOCK, &forwarded, &inherited);
    /* With SIGCHLD ignored, the kernel would discard the command's status. */
    struct sigaction on_child;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    int ends[2] = {-1, -1};
    PP_AUTO(pp_drop_fd) int signals = signalfd(-1, &forwarded, SFD_CLOEXEC | SFD_NONBLOCK);
    pid_t sampling = signals < 0 || pipe2(ends, O_CLOEXEC) ? -1 : fork();
    PP_AUTO(pp_drop_fd) int reader = ends[0];
    PP_AUTO(pp_drop_fd) int writer = ends[1];
    if (sampling < 0) {
        pp_log(log, "cannot start: %s", strerror(errno));
        return PP_SIDE_DONE;
    }
    if (!sampling) {
        sigaction(SIGCHLD, &on_child, NULL); /* For the command to inherit. */
        return start_command(&(struct pp_launch_options){command, &inherited, false}, launch,
                             writer, log);
    }
    pp_drop_fd(&writer);
    if (TEMP_FAILURE_RETRY(read(reader, launch, sizeof *launch)) == sizeof *launch &&
        !launch->ended)
        supervise(launch, sampling, signals, log);
    else
        waitpid(sampling, NULL, 0);
    return PP_SIDE_DONE;
}
