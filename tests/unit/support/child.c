#include "tests/unit/support/child.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/support/unit.h"

struct child child_start(const char *const *command)
{
    int input[2], output[2];
    assert_int_equal(pipe2(input, O_CLOEXEC), 0);
    assert_int_equal(pipe2(output, O_CLOEXEC), 0);
    const pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
        execvp(command[0], (char *const *)command);
        _exit(127);
    }
    close(input[0]);
    close(output[1]);
    return (struct child){
        .pid = pid, .input = fdopen(input[1], "w"), .output = fdopen(output[0], "r")};
}

char *child_read_line(struct child *child)
{
    if (getline(&child->line, &child->capacity, child->output) <= 0)
        return NULL;
    child->line[strcspn(child->line, "\n")] = '\0';
    return child->line;
}

int child_finish(struct child *child)
{
    fclose(child->input);
    int status;
    assert_int_equal(waitpid(child->pid, &status, 0), child->pid);
    fclose(child->output);
    free(child->line);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

const char *interpreter_path(const char *name)
{
    static char path[PATH_MAX];
    struct child script =
        child_start((const char *[]){"scripts/interpreters", "--list", name, NULL});
    const char *line = child_read_line(&script);
    snprintf(path, sizeof path, "%s", line ? line + strlen(name) + 1 : "");
    assert_int_equal(child_finish(&script), 0);
    if (*path)
        return path;
    const char *ci = getenv("CI");
    if (ci && strcmp(ci, "true") == 0)
        fail_msg("Python %s is not installed", name);
    skip();
    return NULL;
}

struct pp_process *attach(pid_t pid, struct pp_runtime *runtime)
{
    struct pp_error error;
    struct pp_process *process = pp_process_open(pid, &error);
    if (!process || !pp_runtime_find(process, runtime, &error))
        fail_msg("%s", error.message);
    return process;
}
