#include "support/unit.h"
#include "view/formats.h"

TEST(pprof_by_default_by_name_and_by_ending)
{
    static const char *const paths[] = {NULL, "-", "/dev/null", "a.d/out", "a.pb.gz", "A.PPROF"};
    struct pp_error error;
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        assert_string_equal(pp_file_format_choose(NULL, paths[i], &error)->name, "pprof");
    assert_string_equal(pp_file_format_choose("PProf", "out.txt", &error)->name, "pprof");
}

TEST(an_unknown_format_is_refused_with_the_known_ones)
{
    struct pp_error error;
    assert_null(pp_file_format_choose(NULL, "out.png", &error));
    assert_contains(error.message, ".png");
    assert_null(pp_file_format_choose("bitmap", "out.pb.gz", &error));
    assert_contains(error.message, "pprof (.pb.gz, .pprof)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pprof_by_default_by_name_and_by_ending),
        cmocka_unit_test(an_unknown_format_is_refused_with_the_known_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
