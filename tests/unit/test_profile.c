#include "base/containers.h"
#include "profile/merge.h"
#include "support/profiles.h"
#include "support/unit.h"

TEST(equal_values_have_equal_ids)
{
    PROFILE profile = pp_profile_new();
    assert_int_equal(pp_profile_string(profile, ""), 0);
    assert_int_equal(pp_profile_function(profile, "", "", 0), 0);
    for (int pass = 0; pass < 2; pass++) {
        for (pp_id i = 1; i < 3000; i++) {
            TEXT name = pp_format("name %u", i);
            assert_int_equal(pp_profile_string(profile, name), i);
            assert_string_equal(pp_profile_text(profile, i), name);
            assert_int_equal(pp_profile_marker(profile, name), i);
            assert_int_equal(pp_profile_stack(profile, i - 1, i), i);
        }
    }
    assert_string_equal(pp_profile_text(profile, pp_profile_string(profile, "\xff")), "\\xff");
}

TEST(samples_add_up_and_can_be_cleared)
{
    PROFILE profile = pp_profile_new_recording(1, false);
    struct pp_sample sample = {stack_from_text(profile, "f@a.py:1"), 0};
    pp_profile_add(profile, sample, (int64_t[]){1, 2, INT64_MAX});
    assert_int_equal(pp_profile_add(profile, sample, (int64_t[]){1, 3, 1}), 0);
    assert_memory_equal(profile->values, ((int64_t[]){2, 5, INT64_MAX}), 3 * sizeof(int64_t));
    pp_profile_clear_samples(profile);
    pp_profile_add(profile, sample, (int64_t[]){7, 8, 9});
    TEXT text = describe_samples(profile);
    assert_string_equal(text, "f@a.py:0:1 |7|8|9\n");
}

TEST(merging_keeps_every_sample_in_any_order)
{
    for (unsigned seed = 0; seed < 50; seed++) {
        PROFILE a = random_profile(seed);
        PROFILE b = random_profile(seed + 1000);
        PROFILE copy = pp_profile_new_recording(1, false);
        pp_profile_merge(copy, a);
        TEXT original = describe_samples(a);
        TEXT copied = describe_samples(copy);
        assert_string_equal(original, copied);
        pp_profile_merge(a, b);
        pp_profile_merge(b, copy);
        TEXT forwards = describe_samples(a);
        TEXT backwards = describe_samples(b);
        assert_string_equal(forwards, backwards);
    }
}

TEST(merging_matches_types_by_name_and_skips_the_unused)
{
    PROFILE into = pp_profile_new_recording(1, true);
    PROFILE from = pp_profile_new();
    from->types[from->type_count++].name = pp_profile_string(from, "wall");
    from->types[from->type_count++].name = pp_profile_string(from, "bytes");
    stack_from_text(from, "unused@b.py:1");
    pp_profile_add(from, (struct pp_sample){stack_from_text(from, "f"), 0}, (int64_t[]){5, 6});
    pp_profile_merge(into, from);
    TEXT text = describe_samples(into);
    assert_string_equal(text, "f@:0:0 |0|0|5|0\n");
    assert_int_equal(shgeti(into->strings, "unused"), -1);
}

TEST(merges_a_very_deep_stack)
{
    enum { DEPTH = 300000 };
    PROFILE into = pp_profile_new_recording(1, false);
    PROFILE from = pp_profile_new_recording(1, false);
    pp_id stack = 0, location = pp_profile_marker(from, "f");
    for (int i = 0; i < DEPTH; i++)
        stack = pp_profile_stack(from, stack, location);
    pp_profile_add(from, (struct pp_sample){stack, 0}, (int64_t[]){1, 1, 1});
    pp_profile_merge(into, from);
    assert_int_equal(into->samples[0].key.stack, DEPTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_values_have_equal_ids),
        cmocka_unit_test(samples_add_up_and_can_be_cleared),
        cmocka_unit_test(merging_keeps_every_sample_in_any_order),
        cmocka_unit_test(merging_matches_types_by_name_and_skips_the_unused),
        cmocka_unit_test(merges_a_very_deep_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
