#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/resource.h"
#include "proc/process.h"
#include "support/child.h"
#include "support/unit.h"

static struct pp_process *open_process(pid_t pid)
{
    struct pp_error error;
    struct pp_process *process = pp_process_open(pid, &error);
    if (!process)
        fail_msg("%s", error.message);
    return process;
}

static void assert_gone(pid_t pid, const char *words)
{
    struct pp_error error;
    assert_null(pp_process_open(pid, &error));
    assert_int_equal(error.kind, PP_ERROR_GONE);
    assert_contains(error.message, words);
}

TEST(gathers_up_to_the_first_range_that_is_not_whole)
{
    enum { COUNT = 3 * IOV_MAX, BAD = IOV_MAX + 7 };
    const size_t page_size = (size_t)getpagesize();
    uint8_t *page =
        mmap(NULL, 2 * page_size, PROT_WRITE | PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(page + page_size, page_size);
    static struct pp_range ranges[COUNT];
    static uint8_t expected[COUNT * 3], copy[COUNT * 3];
    size_t size = 0;
    for (size_t i = 0; i < PP_PAGE; i++)
        page[i] = i * 7;
    for (size_t i = 0; i < COUNT; size += i++ % 3)
        memcpy(expected + size, page + i, i % 3);

    struct pp_process *process = open_process(getpid());
    const struct pp_memory *memories[] = {&process->stacks, &process->heap};
    for (size_t m = 0; m < PP_COUNT(memories); m++) {
        const struct pp_memory *memory = memories[m];
        for (size_t i = 0; i < COUNT; i++)
            ranges[i] = (struct pp_range){(uintptr_t)page + i, i % 3};
        memset(copy, 0, sizeof copy);
        assert_int_equal(memory->gather(memory->context, ranges, COUNT, copy), COUNT);
        assert_memory_equal(copy, expected, size);
        ranges[BAD] = (struct pp_range){(uintptr_t)page + page_size - 1, 2};
        assert_int_equal(memory->gather(memory->context, ranges, COUNT, copy), BAD);
        assert_false(pp_read(memory, 0, copy, 1));
        assert_false(pp_read(memory, UINT64_MAX - 3, copy, 8));
    }
    pp_process_close(process);
    munmap(page, page_size);
}

static void *open_by_thread_id(void *unused)
{
    (void)unused;
    return pp_process_open(gettid(), &(struct pp_error){0});
}

TEST(a_thread_stands_for_its_process)
{
    pthread_t thread;
    void *opened;
    pthread_create(&thread, NULL, open_by_thread_id, NULL);
    pthread_join(thread, &opened);
    struct pp_process *process = opened;
    assert_non_null(process);
    assert_int_equal(process->pid, getpid());
    assert_true(pp_process_is_same_program(process));
    pp_process_close(process);
}

TEST(notices_an_exec_and_an_exit)
{
    struct child child =
        child_start((const char *[]){"sh", "-c", "echo; read line; exec cat", NULL});
    assert_non_null(child_read_line(&child));
    struct pp_process *shell = open_process(child.pid), *without_mem = open_process(child.pid);
    pp_drop_fd(&without_mem->mem);
    assert_true(pp_process_is_same_program(shell) && pp_process_is_same_program(without_mem));

    dprintf(fileno(child.input), "go\nechoed\n");
    assert_string_equal(child_read_line(&child), "echoed");
    assert_false(pp_process_is_same_program(shell) || pp_process_is_same_program(without_mem));
    struct pp_process *cat = open_process(child.pid);
    assert_true(pp_process_is_same_program(cat));

    kill(child.pid, SIGKILL);
    waitid(P_PID, child.pid, &(siginfo_t){0}, WEXITED | WNOWAIT);
    assert_false(pp_process_is_same_program(cat));
    assert_gone(child.pid, "has exited");
    child_finish(&child);
    assert_gone(INT_MAX, "no process 2147483647");
    pp_process_close(shell);
    pp_process_close(without_mem);
    pp_process_close(cat);
}

static int go[2], done[2];

__attribute__((no_sanitize("address"))) static int exec_when_told(void *command)
{
    char byte;
    syscall(SYS_read, go[0], &byte, 1);
    return (int)syscall(SYS_execve, *(char **)command, command, NULL);
}

/* As between vfork and exec, which is how Python's subprocess starts a program. */
TEST(notices_the_exec_of_a_child_that_borrowed_our_memory)
{
    static char stack[1 << 16] __attribute__((aligned(16)));
    assert_int_equal(pipe2(go, O_CLOEXEC) | pipe2(done, O_CLOEXEC), 0);
    const char *command[] = {"/bin/sleep", "60", NULL};
    const pid_t pid = clone(exec_when_told, stack + sizeof stack, CLONE_VM | SIGCHLD, command);
    close(done[1]);
    struct pp_process *process = open_process(pid);
    assert_true(pp_process_is_same_program(process));

    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    const bool same_without_descriptors = pp_process_is_same_program(process);
    setrlimit(RLIMIT_NOFILE, &limit);
    assert_true(same_without_descriptors);

    assert_int_equal(write(go[1], "", 1), 1);
    assert_int_equal(read(done[0], &(char){0}, 1), 0);
    const bool same_after_exec = pp_process_is_same_program(process);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    assert_false(same_after_exec);
    pp_process_close(process);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gathers_up_to_the_first_range_that_is_not_whole),
        cmocka_unit_test(a_thread_stands_for_its_process),
        cmocka_unit_test(notices_an_exec_and_an_exit),
        cmocka_unit_test(notices_the_exec_of_a_child_that_borrowed_our_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
