#include "base/containers.h"
#include "support/profiles.h"
#include "support/unit.h"
#include "view/function_totals.h"

#define TOTALS PP_AUTO(pp_function_totals_drop) struct pp_function_totals

static struct pp_function_total count_slowly(const struct pp_profile *profile, pp_id function)
{
    struct pp_function_total row = {0};
    for (size_t i = 0; i < hmlenu(profile->samples); i++) {
        pp_id leaf = profile->samples[i].key.stack, id = leaf;
        while (id && profile->locations[profile->stacks[id].key.location].key.function != function)
            id = profile->stacks[id].key.callers;
        int64_t value = id ? pp_profile_values(profile, i)[PP_VALUE_WALL] : 0;
        row.total += value;
        row.self += id == leaf ? value : 0;
    }
    return row;
}

TEST(agrees_with_a_walk_of_every_sample)
{
    for (unsigned seed = 0; seed < 100; seed++) {
        PROFILE profile = random_profile(seed);
        TOTALS totals = pp_function_totals(profile, PP_VALUE_WALL);
        size_t with_time = 0;
        for (pp_id function = 0; function < hmlenu(profile->functions); function++)
            with_time += count_slowly(profile, function).total > 0;
        assert_int_equal(arrlen(totals.rows), with_time);
        PP_EACH (row, totals.rows) {
            assert_int_equal(row->self, count_slowly(profile, row->function).self);
            assert_int_equal(row->total, count_slowly(profile, row->function).total);
            assert_true(row == totals.rows || row[-1].self >= row->self);
        }
    }
}

TEST(deep_recursion_counts_once)
{
    enum { DEPTH = 200000 };
    PROFILE profile = pp_profile_new_recording(1, false);
    pp_id stack = 0, function = pp_profile_function(profile, "f", "a.py", 1);
    for (int i = 0; i < DEPTH; i++) {
        struct pp_location location = {.function = function, .line = i % 3 ? 20 : 10};
        stack = pp_profile_stack(profile, stack, pp_profile_location(profile, location));
        pp_profile_add(profile, (struct pp_sample){stack, 0}, (int64_t[]){1, 1, 1});
    }
    TOTALS totals = pp_function_totals(profile, PP_VALUE_CPU);
    assert_true(totals.sum == DEPTH && totals.rows->self == DEPTH && totals.rows->total == DEPTH);
    assert_int_equal(profile->locations[totals.rows->hottest].key.line, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_walk_of_every_sample),
        cmocka_unit_test(deep_recursion_counts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
