#include "base/clock.h"
#include "base/containers.h"
#include "support/profiles.h"
#include "support/unit.h"
#include "view/top/live.h"

static struct pp_profile *window_of_new_tasks(int first, int count)
{
    struct pp_profile *window = pp_profile_new_recording(PP_MILLISECOND, true);
    pp_id stack = stack_from_text(window, "main@app.py:3;handle@app.py:9");
    for (int number = first; number < first + count; number++) {
        TEXT name = pp_format("Task-%d", number);
        struct pp_sample sample = {stack, pp_profile_text_label(window, 0, "task", name)};
        pp_profile_add(window, sample, (int64_t[]){1, 1, 1, 1});
    }
    return window;
}

TEST(names_that_come_and_go_stop_taking_memory)
{
    enum { TASKS = 1000, WINDOWS = 30 };
    PP_AUTO(pp_live_reset) struct pp_live live = {.type = PP_VALUE_TASK};
    ptrdiff_t strings[2];
    for (int i = 0; i < 2 * WINDOWS; i++) {
        pp_live_add(&live, window_of_new_tasks(i * TASKS, TASKS));
        strings[i / WINDOWS] = shlen(live.sum->strings) + shlen(live.ranking.keys->strings);
    }
    assert_int_equal(strings[1], strings[0]);
    assert_int_equal(live.ranking.sums[0], 2 * WINDOWS * TASKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_that_come_and_go_stop_taking_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
