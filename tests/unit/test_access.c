#include "proc/access.h"
#include "support/unit.h"

#define IDS(id) id "\t" id "\t" id "\t" id "\n"
#define STATUS(uid, gid, held, bounding)                                                           \
    "Name:\tUid: 7\nUid:\t" IDS(uid) "Gid:\t" IDS(gid) "CapPrm:\t" held "\nCapEff:\t" held         \
                                                       "\nCapBnd:\t" bounding "\n"
#define NONE "0000000000000000"
#define ALL "000001ffffffffff"
#define DOCKER "00000000a80425fb" /* Its default set, which lacks CAP_SYS_PTRACE. */

#define USER STATUS("1000", "1000", NONE, ALL)
#define ROOT STATUS("0", "0", ALL, ALL)
#define CONTAINER_ROOT STATUS("0", "0", DOCKER, DOCKER)

static const char *explain(struct pp_access_facts facts)
{
    static struct pp_error error;
    facts.pid = 42;
    facts.program = "/opt/pyprof";
    assert_false(pp_access_explain(&facts, &error));
    assert_int_equal(error.kind, PP_ERROR_DENIED);
    assert_contains(error.message, "process 42");
    return error.message;
}

#define EXPLAIN(own, target, ...)                                                                  \
    explain((struct pp_access_facts){.own_status = own, .target_status = target, __VA_ARGS__})

TEST(another_users_process_takes_sudo_or_setcap)
{
    const char *message = EXPLAIN(USER, STATUS("33", "33", NONE, ALL), .ptrace_scope = "1\n");
    assert_contains(message, "another user (uid 33)");
    assert_contains(message, "with sudo");
    assert_contains(message, "`sudo setcap cap_sys_ptrace+ep /opt/pyprof`");
    assert_lacks(message, "Yama");
    assert_lacks(message, "Docker");
    assert_contains(EXPLAIN(USER, "Uid:\t1000\t1000\t0\t1000\n"), "another user (uid 0)");
}

TEST(a_container_takes_the_capability_and_not_sudo)
{
    const char *message = EXPLAIN(CONTAINER_ROOT, USER);
    assert_contains(message, "uid 0 without CAP_SYS_PTRACE");
    assert_contains(message, "--cap-add SYS_PTRACE");
    assert_contains(message, "securityContext.capabilities.add");
    assert_lacks(message, "sudo");
    assert_contains(EXPLAIN(STATUS("1000", "1000", NONE, DOCKER), ROOT), "run it as root");
}

TEST(the_same_user_can_still_be_refused)
{
    assert_contains(EXPLAIN(USER, STATUS("1000", "33", NONE, ALL)), "another group (gid 33)");
    assert_contains(EXPLAIN(STATUS("0", "0", NONE, NONE), CONTAINER_ROOT), "capabilities that");
    assert_contains(EXPLAIN(USER, USER, .ptrace_scope = "1\n"), "not dumpable");
}

TEST(each_yama_scope_has_its_own_fix)
{
    const char *message = EXPLAIN(USER, USER, .maps_readable = true, .ptrace_scope = "1\n");
    assert_contains(message, "ptrace_scope is 1");
    assert_contains(message, "pyprof record -- COMMAND");
    assert_contains(message, "sudo");

    message = EXPLAIN(CONTAINER_ROOT, CONTAINER_ROOT, .maps_readable = true, .ptrace_scope = "2\n");
    assert_contains(message, "ptrace_scope is 2");
    assert_contains(message, "--cap-add SYS_PTRACE");
    assert_lacks(message, "COMMAND");

    message = EXPLAIN(ROOT, USER, .maps_readable = true, .ptrace_scope = "3\n");
    assert_contains(message, "reboot");
    assert_lacks(message, "sudo");
    assert_lacks(EXPLAIN(ROOT, USER, .ptrace_scope = "2\n"), "Yama");
}

TEST(seccomp_is_named)
{
    assert_contains(EXPLAIN(ROOT, USER, .call_filtered = true), "seccomp filter");
}

TEST(hidepid_is_named_only_where_it_is_on)
{
    const char *message =
        EXPLAIN(USER, NULL, .mounts = "proc /proc proc rw,hidepid=invisible 0 0\n");
    assert_contains(message, "hidepid");
    assert_contains(message, "sudo");
    assert_contains(EXPLAIN(USER, NULL, .mounts = "proc /proc proc rw,hidepid=1 0 0\n"), "hidepid");
    assert_lacks(EXPLAIN(USER, NULL, .mounts = "proc /proc proc rw 0 0\n"), "hidepid");
    assert_lacks(EXPLAIN(USER, ROOT, .mounts = "proc /proc proc rw,hidepid=2 0 0\n"), "hidepid");
}

TEST(the_capability_is_not_always_enough)
{
    const char *everyone = "         0          0 4294967295\n";
    assert_contains(EXPLAIN(ROOT, USER, .own_uid_map = "0 100000 65536\n"), "user namespace");
    assert_contains(
        EXPLAIN(ROOT, USER, .own_uid_map = everyone, .own_label = "docker-default (enforce)\n"),
        "\"docker-default (enforce)\"");
    assert_contains(EXPLAIN(ROOT, USER, .own_uid_map = everyone, .own_label = "unconfined\n"),
                    "dmesg");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_users_process_takes_sudo_or_setcap),
        cmocka_unit_test(a_container_takes_the_capability_and_not_sudo),
        cmocka_unit_test(the_same_user_can_still_be_refused),
        cmocka_unit_test(each_yama_scope_has_its_own_fix),
        cmocka_unit_test(seccomp_is_named),
        cmocka_unit_test(hidepid_is_named_only_where_it_is_on),
        cmocka_unit_test(the_capability_is_not_always_enough),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
