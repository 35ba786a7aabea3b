#include <sys/wait.h>
#include <unistd.h>

#include "proc/launch.h"
#include "support/unit.h"

static struct pp_launch launch;
static struct pp_error failure;

static bool start(char *const *command)
{
    sigset_t none;
    sigemptyset(&none);
    struct pp_launch_options options = {.command = command, .signal_mask = &none};
    return pp_launch_start(&launch, &options, &failure);
}

static int finish(void)
{
    siginfo_t ending;
    assert_int_equal(waitid(P_PID, launch.pid, &ending, WEXITED | WNOWAIT), 0);
    assert_true(pp_launch_reap(&launch));
    return launch.status;
}

TEST(the_status_survives_an_ignored_sigchld)
{
    signal(SIGCHLD, SIG_IGN);
    assert_true(start((char *[]){"sh", "-c", "exit 7", NULL}));
    assert_int_equal(finish(), 7);
}

TEST(a_command_that_cannot_start_has_a_shells_status)
{
    assert_false(start((char *[]){"/no/such/program", NULL}));
    assert_int_equal(launch.status, 127);
    assert_contains(failure.message, "/no/such/program");
    assert_false(start((char *[]){"/dev/null", NULL}));
    assert_int_equal(launch.status, 126);
}

TEST(only_a_signal_that_missed_the_command_is_passed_on)
{
    assert_true(start((char *[]){"sleep", "60", NULL}));
    assert_false(pp_launch_reap(&launch));
    /* Either of the first two would be the one to end it. */
    struct signalfd_siginfo from_terminal = {.ssi_signo = SIGKILL, .ssi_code = SI_KERNEL};
    struct signalfd_siginfo from_itself = {.ssi_signo = SIGKILL, .ssi_pid = launch.pid};
    struct signalfd_siginfo from_another = {.ssi_signo = SIGTERM, .ssi_pid = getppid()};
    pp_launch_forward(&launch, &from_terminal);
    pp_launch_forward(&launch, &from_itself);
    pp_launch_forward(&launch, &from_another);
    assert_int_equal(finish(), 128 + SIGTERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_status_survives_an_ignored_sigchld),
        cmocka_unit_test(a_command_that_cannot_start_has_a_shells_status),
        cmocka_unit_test(only_a_signal_that_missed_the_command_is_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
