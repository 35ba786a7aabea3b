#include "base/resource.h"
#include "proc/containers/throttling.h"
#include "support/unit.h"

#define V1_MOUNT(root)                                                                             \
    "30 25 0:27 " root " /sys/fs/cgroup/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
#define V2_MOUNT(root) "29 23 0:26 " root " /sys/fs/cgroup rw - cgroup2 cgroup2 rw,nsdelegate\n"

static void assert_folder(const char *cgroups, const char *mount, const char *expected)
{
    struct pp_cpu_cgroup group = pp_cpu_cgroup_parse(cgroups);
    PP_AUTO(pp_drop_memory) char *folder = pp_cpu_cgroup_folder(&group, mount);
    free(group.path);
    assert_string_equal(folder ? folder : "none", expected);
}

TEST(finds_the_folder_under_either_version)
{
    const char *hybrid = "0::/unified\n5:cpuset:/set\n4:cpu,cpuacct:/docker/a:b\n1:name=x:/\n";
    assert_folder(hybrid, V1_MOUNT("/"), "/sys/fs/cgroup/cpu,cpuacct/docker/a:b");
    assert_folder(hybrid, V1_MOUNT("/docker/a:b"), "/sys/fs/cgroup/cpu,cpuacct");
    assert_folder(hybrid, V1_MOUNT("/dock"), "none");
    assert_folder(hybrid, V2_MOUNT("/"), "none");
    assert_folder(hybrid, "31 25 0:28 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset",
                  "none");
    assert_folder("0::/pods/web.scope\n", V2_MOUNT("/"), "/sys/fs/cgroup/pods/web.scope");
}

TEST(a_sidecar_finds_a_sibling_only_through_that_ones_mount)
{
    assert_folder("0::/../web.scope\n", V2_MOUNT("/"), "none");
    assert_folder("0::/..\n", V2_MOUNT("/"), "none");
    assert_folder("0::/../web.scope\n", V2_MOUNT("/../web.scope"), "/sys/fs/cgroup");
}

TEST(reads_both_units)
{
    assert_int_equal(pp_throttling_parse("nr_periods 9\nnr_throttled 4\nthrottled_time 1500\n"),
                     1500);
    assert_int_equal(pp_throttling_parse("usage_usec 7\nnr_throttled 4\nthrottled_usec 15\n"),
                     15000);
    assert_int_equal(pp_throttling_parse("usage_usec 7\nuser_usec 7\n"), -1);
    assert_int_equal(pp_throttling_parse("\nthrottled_usec 99999999999999999\n"), -1);
}

TEST(damaged_text_never_leads_out_of_the_mount)
{
    static const char LETTERS[] = "/.: \n-,0";
    unsigned seed = 6;
    for (int round = 0; round < 20000; round++) {
        char cgroups[] = "3:cpu:/a/b\n0::/../a/./b\n", mount[] = V2_MOUNT("/../a");
        for (int i = 0; i < 3; i++) {
            cgroups[random_below(&seed, sizeof cgroups - 1)] =
                LETTERS[random_below(&seed, sizeof LETTERS)];
        }
        mount[random_below(&seed, sizeof mount - 1)] = LETTERS[random_below(&seed, sizeof LETTERS)];
        struct pp_cpu_cgroup group = pp_cpu_cgroup_parse(cgroups);
        PP_AUTO(pp_drop_memory) char *folder = pp_cpu_cgroup_folder(&group, mount);
        assert_lacks(group.path, "\n");
        free(group.path);
        if (folder)
            assert_lacks(folder, "/../");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_folder_under_either_version),
        cmocka_unit_test(a_sidecar_finds_a_sibling_only_through_that_ones_mount),
        cmocka_unit_test(reads_both_units),
        cmocka_unit_test(damaged_text_never_leads_out_of_the_mount),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
