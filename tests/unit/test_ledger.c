#include "support/unit.h"

#include "base/clock.h"
#include "base/containers.h"
#include "sampler/ledger.h"
#include "sampler/stacks.h"

#define PERIOD (10 * PP_MILLISECOND)

static struct pp_ledger ledger;
static struct pp_process_account process;

static int set_up(void **state)
{
    (void)state;
    ledger =
        (struct pp_ledger){.profile = pp_profile_new_recording(PERIOD, false), .period = PERIOD};
    process = (struct pp_process_account){.pid = 7};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    pp_profile_free(ledger.profile);
    return 0;
}

static pp_id stack(const char *name)
{
    return pp_stack_with_marker(ledger.profile, 0, name);
}

/* Of one stack, or of all with NULL. */
static int64_t total(const char *name, int value)
{
    int64_t sum = 0;
    for (ptrdiff_t i = 0; i < hmlen(ledger.profile->samples); i++)
        if (!name || ledger.profile->samples[i].key.stack == stack(name))
            sum += pp_profile_values(ledger.profile, (size_t)i)[value];
    return sum;
}

static void see(struct pp_thread_account *account, int tick, const char *name, enum pp_state state)
{
    pp_account_move(&ledger, account, tick * PERIOD, stack(name), state);
    if (state == PP_STATE_RUNNING)
        pp_account_sight(account, PERIOD);
}

static void end(struct pp_thread_account *account, int tick, pid_t tid)
{
    pp_account_settle_thread(&ledger, &process, account, tick * PERIOD, tid, "t", PP_THREAD_ENDED);
}

TEST(cpu_goes_to_sightings_on_a_core)
{
    struct pp_thread_account account = {.cpu = 90 * PP_MILLISECOND};
    see(&account, 0, "work", PP_STATE_RUNNING);
    see(&account, 1, "work", PP_STATE_RUNNING);
    see(&account, 2, "sleep", PP_STATE_BLOCKED);
    see(&account, 7, "sleep", PP_STATE_RUNNABLE);
    see(&account, 9, "more", PP_STATE_RUNNING);
    end(&account, 10, 1);
    pp_account_settle_process(&ledger, &process, 90 * PP_MILLISECOND, PP_PROCESS_ENDED);
    assert_int_equal(total("work", PP_VALUE_CPU), 60 * PP_MILLISECOND);
    assert_int_equal(total("more", PP_VALUE_CPU), 30 * PP_MILLISECOND);
    assert_int_equal(total("sleep", PP_VALUE_CPU), 0);
    assert_int_equal(total("sleep", PP_VALUE_WALL), 7 * PERIOD);
    assert_int_equal(total(NULL, PP_VALUE_SAMPLES), 10);
}

TEST(cpu_with_no_sighting_is_unsampled)
{
    struct pp_thread_account account = {.cpu = 3 * PP_MILLISECOND};
    see(&account, 0, "sleep", PP_STATE_BLOCKED);
    end(&account, 100, 1);
    pp_account_settle_process(&ledger, &process, 5 * PP_MILLISECOND, PP_PROCESS_ENDED);
    assert_int_equal(total("sleep", PP_VALUE_CPU), 0);
    assert_int_equal(total(PP_MARKER_UNSAMPLED, PP_VALUE_CPU), 5 * PP_MILLISECOND);
}

TEST(seldom_seen_threads_pool_their_time)
{
    for (pid_t tid = 1; tid <= 40; tid++) {
        struct pp_thread_account account = {.cpu = PP_MILLISECOND};
        if (tid <= 4)
            see(&account, 0, tid == 1 ? "light" : "heavy", PP_STATE_RUNNING);
        see(&account, 1, "sleep", PP_STATE_BLOCKED);
        end(&account, 2, tid);
    }
    pp_account_settle_process(&ledger, &process, 40 * PP_MILLISECOND, PP_PROCESS_ENDED);
    assert_int_equal(total("light", PP_VALUE_CPU), 10 * PP_MILLISECOND);
    assert_int_equal(total("heavy", PP_VALUE_CPU), 30 * PP_MILLISECOND);
}

TEST(one_sighting_does_not_explain_a_second)
{
    struct pp_thread_account account = {0};
    see(&account, 0, "work", PP_STATE_RUNNING);
    end(&account, 1, 1);
    pp_account_settle_process(&ledger, &process, PP_SECOND, PP_PROCESS_ENDED);
    assert_in_range(total("work", PP_VALUE_CPU), PERIOD, 10 * PERIOD);
    assert_int_equal(total(NULL, PP_VALUE_CPU), PP_SECOND);
}

TEST(labels_of_ended_threads_fold)
{
    for (pid_t tid = 1; tid <= 5000; tid++) {
        struct pp_thread_account account = {0};
        see(&account, tid, "job", PP_STATE_RUNNING);
        end(&account, tid + 1, tid);
    }
    pp_account_settle_process(&ledger, &process, 5000 * PERIOD, PP_PROCESS_ENDED);
    assert_int_equal(hmlen(ledger.profile->samples), 1001);
    assert_int_equal(total("job", PP_VALUE_WALL), 5000 * PERIOD);
    assert_int_equal(total("job", PP_VALUE_CPU), 5000 * PERIOD);
}

TEST(labels_of_ended_processes_fold)
{
    for (pid_t pid = 1; pid <= 3000; pid++) {
        struct pp_thread_account account = {0};
        process = (struct pp_process_account){.pid = pid, .cpu_before_attach = PP_MILLISECOND};
        see(&account, pid, "job", PP_STATE_RUNNING);
        end(&account, pid + 1, pid);
        pp_account_settle_process(&ledger, &process, PERIOD + PP_MILLISECOND, PP_PROCESS_ENDED);
    }
    assert_int_equal(hmlen(ledger.profile->samples), 2 * 1001);
    assert_int_equal(total("job", PP_VALUE_CPU), 3000 * PERIOD);
    assert_int_equal(total(PP_MARKER_UNSAMPLED, PP_VALUE_CPU), 3000 * PP_MILLISECOND);
}

TEST(no_time_is_dropped_or_invented)
{
    static const char *const NAMES[] = {"a", "b", "c"};
    unsigned short seed[3] = {1, 2, 3};
    struct pp_thread_account accounts[5] = {0};
    int64_t cpu = 0;
    for (int tick = 0; tick < 1000; tick++) {
        ledger.timeline = tick > 500;
        for (int i = 0; i < 5; i++) {
            int64_t used = nrand48(seed) % (PERIOD >> 2 * i);
            accounts[i].cpu += used;
            cpu += used + nrand48(seed) % 1000;
            see(&accounts[i], tick, NAMES[nrand48(seed) % 3], (enum pp_state)(nrand48(seed) % 5));
        }
        if (tick % 77 && tick != 999)
            continue;
        for (int i = 0; i < 5; i++)
            pp_account_settle_thread(&ledger, &process, &accounts[i], (tick + 1) * PERIOD, i + 1,
                                     "t", PP_THREAD_LIVES);
        pp_account_settle_process(&ledger, &process, cpu, PP_THREAD_LIVES);
        assert_int_equal(total(NULL, PP_VALUE_CPU), cpu);
        assert_int_equal(total(NULL, PP_VALUE_WALL), 5 * (tick + 1) * PERIOD);
    }
}

int main(void)
{
#define LEDGER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        LEDGER_TEST(cpu_goes_to_sightings_on_a_core),
        LEDGER_TEST(cpu_with_no_sighting_is_unsampled),
        LEDGER_TEST(seldom_seen_threads_pool_their_time),
        LEDGER_TEST(one_sighting_does_not_explain_a_second),
        LEDGER_TEST(labels_of_ended_threads_fold),
        LEDGER_TEST(labels_of_ended_processes_fold),
        LEDGER_TEST(no_time_is_dropped_or_invented),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
