#include "support/unit.h"

#include "base/containers.h"
#include "python/tasks/registry.h"
#include "python/tasks/tasks.h"
#include "support/fake_python.h"

enum { OBJECT_SIZE = 512, SUSPENDED = -1 };

static struct fake_python *python;
static const struct pp_layout *layout;
static struct pp_async_reader reader;
static struct pp_task_reading reading;

static int set_up(void **state)
{
    (void)state;
    python = fake_python_new(13, false);
    layout = &python->runtime.layout;
    reader = (struct pp_async_reader){.runtime = python->runtime,
                                      .evidence.memory = python->runtime.heap};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    pp_task_reading_free(&reading);
    pp_async_reader_free(&reader);
    fake_python_free(python);
    return 0;
}

static uint64_t object_of(const char *type)
{
    return fake_object(python, fake_type(python, type, 0), OBJECT_SIZE);
}

static void set(uint64_t object, int32_t field, uint64_t value)
{
    fake_write_u64(python->memory, object + (uint64_t)field, value);
}

static void set_awaited(uint64_t coroutine, uint64_t awaited)
{
    set(coroutine, layout->generator.frame + layout->frame.locals, awaited);
}

static uint64_t coroutine_awaiting(uint64_t awaited)
{
    uint64_t coroutine = object_of("coroutine");
    fake_write_u8(python->memory, coroutine + layout->generator.state, (uint8_t)SUSPENDED);
    fake_write_i32(python->memory, coroutine + layout->generator.frame + layout->await.depth, 1);
    set_awaited(coroutine, awaited);
    return coroutine;
}

static uint64_t task_of(uint64_t coroutine)
{
    uint64_t task = object_of("_asyncio.Task");
    set(task, layout->task.coroutine, coroutine);
    set(task, layout->task.name, fake_str(python, "name"));
    return task;
}

static void make_wait(uint64_t waiter, uint64_t task)
{
    uint64_t wake_up = object_of("builtin_function_or_method");
    set(wake_up, layout->callback.builtin_self, waiter);
    set(task, layout->task.first_callback, wake_up);
    set(waiter, layout->task.waiter, task);
}

TEST(a_change_to_any_value_that_was_read_is_noticed)
{
    uint64_t task = task_of(coroutine_awaiting(coroutine_awaiting(0)));
    make_wait(task_of(coroutine_awaiting(0)), task);
    pp_read_task(&reader, 0, task, &reading);
    assert_int_equal(reading.status, PP_TASK_READY);
    assert_int_equal(arrlen(reading.parts), 2);
    assert_int_equal(arrlen(reading.frames), 3);
    PP_EACH (fact, reader.evidence.facts) {
        assert_true(pp_evidence_holds(&reader.evidence, python->runtime.heap));
        fake_write_u8(python->memory, fact->address, (uint8_t)(fact->value ^ 1));
        assert_false(pp_evidence_holds(&reader.evidence, python->runtime.heap));
        fake_write_u8(python->memory, fact->address, (uint8_t)fact->value);
    }
}

/* Serves a call's first half from the target, and finds everything changed in its second. */
static size_t gather_and_change(void *context, const struct pp_range *ranges, size_t count,
                                void *into)
{
    const struct pp_memory *memory = python->runtime.heap;
    size_t size = 0, done = memory->gather(memory->context, ranges, count, into);
    for (size_t i = 0; i < count; i++)
        size += ranges[i].size;
    memset((char *)into + size / 2, 0xff, size / 2);
    (void)context;
    return done;
}

TEST(a_change_during_the_second_reading_is_noticed)
{
    pp_read_task(&reader, 0, task_of(coroutine_awaiting(0)), &reading);
    assert_false(pp_evidence_holds(&reader.evidence, &(struct pp_memory){gather_and_change, NULL}));
}

TEST(a_running_coroutine_below_a_suspended_one_is_torn)
{
    uint64_t inner = coroutine_awaiting(0), task = task_of(coroutine_awaiting(inner));
    fake_write_u8(python->memory, inner + layout->generator.state, layout->generator.running);
    pp_read_task(&reader, 0, task, &reading);
    assert_int_equal(reading.status, PP_TASK_TORN);
}

TEST(a_circle_of_coroutines_ends_the_walk)
{
    uint64_t last = coroutine_awaiting(0), first = coroutine_awaiting(coroutine_awaiting(last));
    set_awaited(last, first);
    pp_read_task(&reader, 0, task_of(first), &reading);
    assert_int_equal(reading.status, PP_TASK_TORN);
    assert_true(arrlen(reading.frames) < 16);
}

TEST(a_task_that_waits_for_something_else_is_not_joined)
{
    uint64_t task = task_of(coroutine_awaiting(0)), waiter = task_of(coroutine_awaiting(0));
    make_wait(waiter, task);
    set(waiter, layout->task.waiter, object_of("_asyncio.Future"));
    pp_read_task(&reader, 0, task, &reading);
    assert_int_equal(arrlen(reading.parts), 1);
}

TEST(a_long_line_of_waiters_is_cut)
{
    uint64_t first = task_of(coroutine_awaiting(0)), task = first;
    for (int i = 0; i < PP_MAX_WAITING_TASKS + 5; i++) {
        uint64_t waiter = task_of(coroutine_awaiting(0));
        make_wait(waiter, task);
        task = waiter;
    }
    pp_read_task(&reader, 0, first, &reading);
    assert_true(reading.truncated);
    assert_int_equal(arrlen(reading.parts), PP_MAX_WAITING_TASKS + 1);
}

TEST(a_sets_changes_add_up_to_its_members)
{
    enum { TASKS = 50, MOST_SLOTS = 4096 };
    struct pp_task_registry registry = {.scheduled.address = object_of("set")};
    struct pp_task_changes changes = {0};
    int counted[TASKS + 1] = {0};
    unsigned seed = 1;
    for (int round = 0; round < 30; round++) {
        uint64_t slots = MOST_SLOTS >> random_below(&seed, 6);
        uint64_t table = fake_alloc(python->memory, slots * 16);
        int present[TASKS + 1] = {0};
        for (uint64_t task = 1; task <= TASKS; task++) {
            uint64_t slot = table + 16 * (slots - task), kind = random_below(&seed, 3);
            set(slot, 0, kind);
            set(slot, 8, kind == 2 ? UINT64_MAX : task); /* 2 is a deleted one. */
            present[task] = kind == 1;
        }
        set(registry.scheduled.address, layout->value.set_table, table);
        set(registry.scheduled.address, layout->value.set_mask, slots - 1);
        assert_true(pp_task_set_update(&registry.scheduled, &python->runtime, &changes));
        while (arrlen(changes.added))
            counted[arrpop(changes.added) / 16]++;
        while (arrlen(changes.removed))
            counted[arrpop(changes.removed) / 16]--;
        assert_memory_equal(counted, present, sizeof counted);
    }
    set(registry.scheduled.address, layout->value.set_mask, (UINT64_C(1) << 40) - 1);
    assert_false(pp_task_set_update(&registry.scheduled, &python->runtime, &changes));
    pp_task_registry_close(&registry, &changes);
    arrfree(changes.added);
    arrfree(changes.removed);
}

#define WITH_PYTHON(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_PYTHON(a_change_to_any_value_that_was_read_is_noticed),
        WITH_PYTHON(a_change_during_the_second_reading_is_noticed),
        WITH_PYTHON(a_running_coroutine_below_a_suspended_one_is_torn),
        WITH_PYTHON(a_circle_of_coroutines_ends_the_walk),
        WITH_PYTHON(a_task_that_waits_for_something_else_is_not_joined),
        WITH_PYTHON(a_long_line_of_waiters_is_cut),
        WITH_PYTHON(a_sets_changes_add_up_to_its_members),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
