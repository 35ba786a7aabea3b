#include "support/profiles.h"
#include "support/unit.h"
#include "view/frame_kind.h"

TEST(each_kind_of_path_has_its_kind)
{
    static const struct {
        const char *name, *file;
        bool mapped;
        const char *kind;
    } cases[] = {
        {"f", "/srv/app.py", false, "own"},
        {"f", "<string>", false, "own"},
        {"f", "/var/lib/python_jobs/app.py", false, "own"},
        {"f", "/home/me/my-packages/app.py", false, "own"},
        {"f", "/srv/app.py", true, "own"},
        {"f", "/srv/.venv/lib/python3.12/site-packages/a/b.py", false, "library"},
        {"f", "/usr/lib/python3/dist-packages/a.py", false, "library"},
        {"f", "/usr/lib/python3.13t/json/decoder.py", false, "standard"},
        {"f", "/usr/lib64/python3.9/os.py", false, "standard"},
        {"f", "<frozen importlib._bootstrap>", false, "standard"},
        {"f", "/usr/lib/python3/dist-packages/a.so", true, "native"},
        {"[gc gen 2]", "", false, "marker"},
        {"items[0]", "", false, "other"},
    };
    PROFILE profile = pp_profile_new();
    pp_id mapping = pp_profile_mapping(profile, (struct pp_mapping){.limit = 4096});
    for (size_t i = 0; i < PP_COUNT(cases); i++) {
        struct pp_location location = {
            .function = pp_profile_function(profile, cases[i].name, cases[i].file, 0),
            .mapping = cases[i].mapped ? mapping : 0};
        enum pp_frame_kind kind = pp_frame_kind(profile, pp_profile_location(profile, location));
        assert_string_equal(pp_frame_kind_name(kind), cases[i].kind);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_path_has_its_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
