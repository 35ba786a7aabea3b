#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "sampler/guest.h"
#include "support/unit.h"

static atomic_bool hog_is_running;

static void *hog(void *unused)
{
    int64_t until = pp_now() + 60 * PP_MILLISECOND;
    hog_is_running = true;
    while (pp_now() < until)
        continue;
    return unused;
}

static bool start_real_time_hog(pthread_t *thread, int core)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof only, &only);
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, SCHED_FIFO);
    pthread_attr_setschedparam(&attributes, &(struct sched_param){.sched_priority = 1});
    bool started = !pthread_create(thread, &attributes, hog, NULL);
    pthread_attr_destroy(&attributes);
    while (started && !hog_is_running)
        continue;
    return started;
}

TEST(a_slow_move_does_not_rule_a_core_out_if_we_may_go_first)
{
    struct pp_guest guest;
    pp_guest_init(&guest);
    int core = sched_getcpu();
    pp_guest_keep_off(&guest, core);
    pthread_t thread = 0;
    if (guest.keeping_off != core || !guest.may_try_real_time ||
        !start_real_time_hog(&thread, core))
        skip();

    int64_t start = pp_now();
    bool arrived = pp_guest_visit(&guest, core);
    int64_t waited = pp_now() - start;
    bool still_open = pp_guest_visit(&guest, core);
    /* At exit, LeakSanitizer spins until its helper has run, which it would on this very core. */
    sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){0});
    pthread_join(thread, NULL);
    pp_guest_free(&guest);
    assert_true(arrived);
    /* On a loaded machine the wait can be so long that the core counts as a trap. */
    assert_true(still_open || waited > 200 * PP_MILLISECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_move_does_not_rule_a_core_out_if_we_may_go_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
