#include "agent/publisher.h"
#include "agent/server/listener.h"
#include "base/resource.h"
#include "support/unit.h"

TEST(an_address_is_loopback_unless_it_names_a_host)
{
    const char *const cases[][3] = {
        {"6060", "127.0.0.1", "6060"},
        {":0", "127.0.0.1", "0"},
        {"0.0.0.0:80", "0.0.0.0", "80"},
        {"[::]:65535", "::", "65535"},
        {"localhost:1", "localhost", "1"},
        {""},
        {":"},
        {"host"},
        {"65536"},
        {"::1"},
        {"[::1]"},
        {"[]:1"},
        {"http://a:1"},
        {"a:-1"},
    };
    for (size_t i = 0; i < PP_COUNT(cases); i++) {
        struct pp_address address;
        struct pp_error error;
        assert_int_equal(pp_address_parse(cases[i][0], &address, &error), cases[i][1] != NULL);
        if (cases[i][1]) {
            assert_string_equal(address.host, cases[i][1]);
            assert_string_equal(address.port, cases[i][2]);
        }
    }
}

TEST(replicas_share_a_workload_name)
{
    const char *const cases[][2] = {
        {"shop-api-7d9c5b6f4-x2k8q", "shop-api"},
        {"logs-x2k8q", "logs"},
        {"db-12", "db"},
        {"nightly-28901234-x2k8q", "nightly"},
        {"shop-front", "shop-front"},
        {"3f2a9c1d77e0", "3f2a9c1d77e0"},
        {"-1", "-1"},
        {"", ""},
    };
    for (size_t i = 0; i < PP_COUNT(cases); i++) {
        PP_AUTO(pp_drop_memory) char *name = pp_workload_name(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_is_loopback_unless_it_names_a_host),
        cmocka_unit_test(replicas_share_a_workload_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
