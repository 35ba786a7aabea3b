#include "support/unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "proc/os_thread.h"
#include "proc/procfs.h"

static const char STAT_AFTER_NAME[] = "S 41 1 1 0 -1 0 9 0 0 0 250 50 0 0 20 0 3 0 77 1 2 3 4 5 6 "
                                      "7 8 0 0 0 0 0 0 0 17 5 0 0 0 0 0\n";

TEST(any_name_leaves_the_fields_in_place)
{
    static const char ALPHABET[] = "() R1\n-";
    unsigned short seed[3] = {4, 5, 6};
    for (int round = 0; round < 2000; round++) {
        char name[16] = {0}, line[256];
        for (long i = nrand48(seed) % 16; i--;)
            name[i] = ALPHABET[nrand48(seed) % (long)strlen(ALPHABET)];
        snprintf(line, sizeof line, "42 (%s) %s", name, STAT_AFTER_NAME);
        struct pp_stat stat;
        assert_true(pp_parse_stat(line, &stat));
        assert_string_equal(stat.name, name);
        assert_int_equal(stat.state, 'S');
        assert_int_equal(stat.parent, 41);
        assert_int_equal(stat.threads, 3);
        assert_int_equal(stat.core, 5);
        assert_int_equal(stat.cpu, 3 * PP_SECOND);

        line[nrand48(seed) % 80] = '\0';
        assert_false(pp_parse_stat(line, &stat));
    }
}

TEST(calls_parse)
{
    struct pp_os_thread_call call;
    assert_true(pp_parse_call("running\n", &call) && call.running);
    assert_true(
        pp_parse_call("202 0xa84f08 0x89 0x0 0x7f 0x0 0xffffffff 0x7ffd10 0x7fbf16\n", &call));
    assert_true(!call.running && call.number == 202 && call.arguments[0] == 0xa84f08);
    assert_true(call.stack_pointer == 0x7ffd10 && call.program_counter == 0x7fbf16);
    assert_true(pp_parse_call("-1 0x10 0x20\n", &call));
    assert_true(call.number == -1 && call.stack_pointer == 0x10 && call.program_counter == 0x20);
    assert_false(pp_parse_call("202 0x1 0x", &call));
}

TEST(a_name_cannot_pose_as_a_scheduler_field)
{
    struct pp_os_thread_switches switches;
    assert_true(pp_parse_switches("\nnr_switches:9 (5, #threads: 1)\n"
                                  "-----------------------------------\n"
                                  "se.exec_start    :   192694.000442\nnr_switches   :   31\n",
                                  &switches));
    assert_int_equal(switches.departures, 31);
    assert_int_equal(switches.last_ran, 192694000442);
    assert_false(pp_parse_switches("python (5, #threads: 1)\n", &switches));
}

TEST(our_own_thread_is_running)
{
    PP_AUTO(pp_drop_fd) int self = open("/proc/self", O_RDONLY | O_DIRECTORY);
    struct pp_os_thread os = pp_os_thread_of(self, gettid());
    struct pp_stat stat;
    assert_true(pp_os_thread_read_stat(&os, &stat));
    assert_true(stat.state == 'R' && stat.parent == getppid());
    PP_AUTO(pp_drop_array) pid_t *tids = pp_procfs_list_ids(self, "task");
    assert_true(arrlen(tids) == 1 && tids[0] == gettid());
    pp_os_thread_close(&os, 0);

    os = pp_os_thread_of(self, getppid());
    assert_false(pp_os_thread_read_stat(&os, &stat));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_name_leaves_the_fields_in_place),
        cmocka_unit_test(calls_parse),
        cmocka_unit_test(a_name_cannot_pose_as_a_scheduler_field),
        cmocka_unit_test(our_own_thread_is_running),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
