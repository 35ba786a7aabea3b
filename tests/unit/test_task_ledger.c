#include "support/unit.h"

#include <stdio.h>

#include "base/containers.h"
#include "sampler/ledger.h"
#include "sampler/stacks.h"
#include "sampler/tasks/ledger.h"

static int64_t total(const struct pp_profile *profile, const char *leaf)
{
    int64_t sum = 0;
    for (size_t i = 0; i < hmlenu(profile->samples); i++) {
        pp_id location = profile->stacks[profile->samples[i].key.stack].key.location;
        pp_id name = profile->functions[profile->locations[location].key.function].key.name;
        if (!strcmp(pp_profile_text(profile, name), leaf))
            sum += pp_profile_values(profile, i)[PP_VALUE_TASK];
    }
    return sum;
}

TEST(windows_hold_all_the_time_and_no_name_outlasts_its_window)
{
    static const char *const LEAVES[] = {"[a]", "[b]", "[c]"};
    PP_AUTO(pp_profile_drop) struct pp_profile *live = pp_profile_new_recording(1, true);
    struct pp_task_ledger ledger = {0};
    struct pp_task_account account = {0};
    pp_id root = pp_stack_with_marker(live, 0, "[root]");
    unsigned seed = 1;
    int64_t now = 0;
    for (int window = 0; window < 5; window++) {
        int64_t expected[PP_COUNT(LEAVES)] = {0};
        for (int task = 0; task < 3000; task++) {
            account.name = pp_format("Task-%d-%d", window, task);
            for (uint32_t moves = 1 + random_below(&seed, 4); moves--;) {
                uint32_t leaf = random_below(&seed, PP_COUNT(LEAVES));
                struct pp_task_place place = {pp_stack_with_marker(live, root, LEAVES[leaf]),
                                              PP_STATE_BLOCKED};
                int64_t moved = 1 + random_below(&seed, 99), stayed = random_below(&seed, 9);
                pp_task_account_move(&account, place, now += moved);
                pp_task_account_stay(&account, now += stayed);
                pp_task_account_stay(&account, now - 5); /* Time never runs backwards. */
                expected[leaf] += moved + stayed;
            }
            pp_task_account_settle(&ledger, &account, 7, true);
        }
        assert_int_equal(shlen(ledger.names), 1001);
        PP_AUTO(pp_profile_drop) struct pp_profile *taken = pp_profile_new_recording(1, true);
        pp_task_ledger_take(&ledger, live, taken);
        for (size_t leaf = 0; leaf < PP_COUNT(LEAVES); leaf++)
            assert_int_equal(total(taken, LEAVES[leaf]), expected[leaf]);
        assert_int_equal(hmlen(taken->stacks), hmlen(live->stacks));
        assert_true(shlen(live->strings) < 20);
    }
}

TEST(time_at_no_place_is_not_counted)
{
    PP_AUTO(pp_profile_drop) struct pp_profile *profile = pp_profile_new_recording(1, true);
    struct pp_task_ledger ledger = {0};
    struct pp_task_account account = {0};
    struct pp_task_place place = {pp_stack_with_marker(profile, 0, "[a]"), PP_STATE_BLOCKED};
    pp_task_account_stay(&account, 100);
    pp_task_account_move(&account, place, 130);
    pp_task_account_move(&account, (struct pp_task_place){0}, 500);
    pp_task_account_settle(&ledger, &account, 7, true);
    pp_task_ledger_take(&ledger, profile, profile);
    assert_int_equal(hmlen(profile->samples), 1);
    assert_int_equal(total(profile, "[a]"), 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_hold_all_the_time_and_no_name_outlasts_its_window),
        cmocka_unit_test(time_at_no_place_is_not_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
