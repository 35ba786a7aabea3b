#include "support/unit.h"

#include "sampler/collector.h"
#include "support/fake_memory.h"

enum { STATES = 150, NOBODY = -1 };

/* In a free-threaded process, of whose other states one has been freed and one is at work. */
static bool first_state_collects(int freed, int at_work)
{
    struct fake_memory *fake = fake_memory_new();
    struct pp_context context = {0};
    struct pp_process process = {.stacks = fake->memory};
    struct pp_target target = {.context = &context, .process = &process};
    target.runtime.layout.gc.frame = PP_ABSENT;
    struct pp_watched_state states[STATES] = {0};
    for (int i = 0; i < STATES; i++) {
        states[i].address = fake_alloc(fake, sizeof(int32_t));
        fake_write_i32(fake, states[i].address, !i || i == at_work);
        hmput(target.states, states[i].address, &states[i]);
    }
    fake_unmap(fake, states[freed].address);
    bool collects = pp_collector_is(&target, &(struct pp_thread){0}, states,
                                    &(struct pp_collection){.running = true});
    hmfree(target.states);
    fake_memory_free(fake);
    return collects;
}

TEST(a_freed_state_hides_no_thread_at_work)
{
    for (int freed = 1; freed < STATES; freed += 7) {
        assert_true(first_state_collects(freed, NOBODY));
        for (int at_work = 2; at_work < STATES; at_work += 7)
            assert_false(first_state_collects(freed, at_work));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_freed_state_hides_no_thread_at_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
