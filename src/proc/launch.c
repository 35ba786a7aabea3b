#include "proc/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/resource.h"

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNALLED = 128 };

/* Not posix_spawn, which cannot hand on an ignored SIGCHLD or run a script that has no #! line. */
static _Noreturn void become_command(const struct pp_launch_options *options,
                                     const struct sigaction *on_child, int failure_pipe)
{
    if (options->stdout_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    sigaction(SIGCHLD, on_child, NULL);
    sigprocmask(SIG_SETMASK, options->signal_mask, NULL);
    execvp(options->command[0], options->command);
    int cause = errno;
    TEMP_FAILURE_RETRY(write(failure_pipe, &cause, sizeof cause));
    _exit(STATUS_CANNOT_RUN);
}

static bool fail_to_start(struct pp_launch *launch, const char *program, int cause,
                          struct pp_error *error)
{
    launch->ended = true;
    launch->status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    const char *reason = strerror(cause), *dot = strrchr(program, '.');
    bool is_path = strchr(program, '/');
    if (cause == ENOENT)
        reason = !is_path                ? "command not found"
                 : access(program, F_OK) ? "no such file"
                                         : "the interpreter in its #! line does not exist";
    if (dot && !strcmp(dot, ".py") && !access(program, F_OK))
        return pp_fail(error, PP_ERROR_INPUT, "cannot run %s: %s; try `-- python3 %s`", program,
                       reason, program);
    const char *advice = cause != ENOENT   ? "check that it is an executable file"
                         : *program == '-' ? "name the interpreter first, as in `-- python3 -m app`"
                         : program[strcspn(program, "=/ ")] == '='
                             ? "to set a variable, write `-- env NAME=VALUE COMMAND`"
                         : strchr(program, ' ')
                             ? "if that is a command with arguments, leave out the quotes"
                             : "check the name and PATH";
    return pp_fail(error, PP_ERROR_INPUT, "cannot run %s: %s; %s", program, reason, advice);
}

bool pp_launch_start(struct pp_launch *launch, const struct pp_launch_options *options,
                     struct pp_error *error)
{
    *launch = (struct pp_launch){0};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return fail_to_start(launch, options->command[0], errno, error);
    PP_AUTO(pp_drop_fd) int reader = ends[0];
    PP_AUTO(pp_drop_fd) int writer = ends[1];

    /* With SIGCHLD ignored, the kernel would discard the command's status and CPU clock. */
    struct sigaction inherited;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);
    launch->pid = fork();
    if (launch->pid < 0)
        return fail_to_start(launch, options->command[0], errno, error);
    if (!launch->pid)
        become_command(options, &inherited, writer);

    pp_drop_fd(&writer);
    int cause;
    if (TEMP_FAILURE_RETRY(read(reader, &cause, sizeof cause)) != sizeof cause)
        return true; /* The exec closed the pipe. */
    TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
    return fail_to_start(launch, options->command[0], cause, error);
}

static bool reached_command(const struct pp_launch *launch, const struct signalfd_siginfo *signal)
{
    if (signal->ssi_code != SI_KERNEL)
        return (pid_t)signal->ssi_pid == launch->pid; /* Its own signal must not come back. */
    /* A terminal signals the whole foreground group, but tells only the leader of a hang-up. */
    if (signal->ssi_signo == SIGHUP && getsid(0) == getpid())
        return false;
    return getpgid(launch->pid) == getpgrp();
}

void pp_launch_forward(const struct pp_launch *launch, const struct signalfd_siginfo *signal)
{
    if (!launch->ended && !reached_command(launch, signal))
        kill(launch->pid, (int)signal->ssi_signo);
}

bool pp_launch_reap(struct pp_launch *launch)
{
    /* A wait also reports the sampler's stops of the command, which are not ours to collect. */
    siginfo_t event = {0};
    int status;
    if (!launch->ended && !waitid(P_PID, launch->pid, &event, WEXITED | WNOHANG | WNOWAIT) &&
        event.si_pid && event.si_code != CLD_TRAPPED &&
        waitpid(launch->pid, &status, WNOHANG) == launch->pid) {
        launch->ended = true;
        launch->status =
            WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return launch->ended;
}
