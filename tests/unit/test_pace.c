#include "support/unit.h"

#include "base/clock.h"
#include "sampler/pace.h"

#define PERIOD (10 * PP_MILLISECOND)

/* Looks whenever one is due, from `*now` on. Returns how many there were. */
static int run(struct pp_pace *pace, int64_t *now, int seconds, int64_t cost, int idle_load)
{
    int looks = 0;
    int64_t spent = 0, weight = 0, start = *now;
    for (int round = 1; round <= seconds * 100; round++, *now += PERIOD) {
        if (pace->due <= *now) {
            struct pp_moment moment = pp_pace_moment(pace, *now, PERIOD);
            moment.now = *now;
            assert_int_equal(moment.stalled_since, 0);
            pp_pace_looked(pace, &moment, PERIOD, idle_load, idle_load);
            looks++;
            spent += cost;
            weight += moment.weight;
        }
        if (round % 25 == 0) {
            pp_pace_review(pace, spent, 25 * PERIOD, PERIOD);
            spent = 0;
        }
    }
    if (!idle_load)
        assert_true(llabs(weight - (*now - start)) <= 10 * PERIOD);
    return looks;
}

TEST(a_dear_target_is_looked_at_less_with_the_same_total_weight)
{
    int64_t now = PP_SECOND;
    struct pp_pace pace = pp_pace_start(now);
    assert_int_equal(run(&pace, &now, 10, 150 * PP_MICROSECOND, 0), 1000);
    run(&pace, &now, 2, 900 * PP_MICROSECOND, 0);
    assert_in_range(run(&pace, &now, 10, 900 * PP_MICROSECOND, 0), 199, 201);
    run(&pace, &now, 1, 20 * PP_MICROSECOND, 0);
    assert_int_equal(run(&pace, &now, 10, 20 * PP_MICROSECOND, 0), 1000);
}

TEST(idle_targets_are_polled_ever_less_often)
{
    int64_t now = PP_SECOND;
    struct pp_pace pace = pp_pace_start(now);
    assert_int_equal(run(&pace, &now, 1, 0, 1), 100);
    run(&pace, &now, 10, 0, 1);
    assert_in_range(run(&pace, &now, 10, 0, 1), 199, 201);
    assert_in_range(run(&pace, &now, 10, 0, 1000), 19, 21);
}

TEST(a_long_gap_is_a_stall_and_a_short_one_is_split)
{
    struct pp_pace pace = pp_pace_start(PP_SECOND);
    struct pp_moment moment = pp_pace_moment(&pace, PP_SECOND + 4 * PERIOD, PERIOD);
    assert_int_equal(moment.stalled_since, 0);
    assert_int_equal(moment.from, PP_SECOND + 2 * PERIOD);
    moment = pp_pace_moment(&pace, 2 * PP_SECOND, PERIOD);
    assert_int_equal(moment.stalled_since, PP_SECOND);
    assert_int_equal(moment.weight, PERIOD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dear_target_is_looked_at_less_with_the_same_total_weight),
        cmocka_unit_test(idle_targets_are_polled_ever_less_often),
        cmocka_unit_test(a_long_gap_is_a_stall_and_a_short_one_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
