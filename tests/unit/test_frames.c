/* The walker on a 3.11 thread that stands still at awkward moments, and on garbage. */
#include "support/unit.h"

#include "base/clock.h"
#include "base/containers.h"
#include "python/frames.h"
#include "support/fake_python.h"

enum { STATE_ID = 5, CHUNK_BYTES = 16384, CODE_UNITS = 20, EXTRA_WORDS = 3 };

static struct {
    struct fake_python *python;
    struct fake_memory *memory;
    const struct pp_layout *layout;
    uint64_t state, cframe, chunk, top, leaf, exception_state;
    struct pp_code_cache codes;
    struct pp_walker walker;
    struct pp_frames frames;
    struct pp_range *plan;
    int64_t now;
} t;

static void publish(uint64_t leaf)
{
    t.leaf = leaf;
    fake_write_u64(t.memory, t.cframe + t.layout->cframe.frame, leaf);
    fake_write_u64(t.memory, t.state + t.layout->thread.stack_top, t.top);
    fake_write_u64(t.memory, t.state + t.layout->thread.exception_state, t.exception_state);
}

static int set_up(void **state)
{
    (void)state;
    memset(&t, 0, sizeof t);
    t.now = 100 * PP_SECOND;
    t.python = fake_python_new(11, false);
    t.memory = t.python->memory;
    t.layout = &t.python->runtime.layout;
    t.codes.runtime = &t.python->runtime;
    t.state = fake_alloc(t.memory, 512);
    t.cframe = fake_alloc(t.memory, 32);
    t.chunk = fake_alloc(t.memory, CHUNK_BYTES);
    t.exception_state = fake_alloc(t.memory, 16);
    t.top = t.chunk + t.layout->chunk.data + 8;
    fake_write_u64(t.memory, t.state + t.layout->thread.id, STATE_ID);
    fake_write_u64(t.memory, t.state + t.layout->thread.cframe, t.cframe);
    fake_write_u64(t.memory, t.state + t.layout->thread.chunk, t.chunk);
    publish(0);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    pp_code_cache_clear(&t.codes);
    pp_walker_free(&t.walker);
    pp_frames_free(&t.frames);
    arrfree(t.plan);
    fake_python_free(t.python);
    return 0;
}

static uint64_t new_code(const char *name)
{
    uint64_t code = fake_object(t.python, t.python->runtime.code_type, 512);
    fake_write_u64(t.memory, code + t.layout->object.item_count, CODE_UNITS);
    fake_write_u64(t.memory, code + t.layout->code.qualified_name, fake_str(t.python, name));
    fake_write_u64(t.memory, code + t.layout->code.filename, fake_str(t.python, "app.py"));
    fake_write_u64(t.memory, code + t.layout->code.line_table, fake_bytes(t.python, "", 0));
    fake_write_i32(t.memory, code + t.layout->code.stack_size, EXTRA_WORDS);
    return code;
}

static void move_to(uint64_t frame, int unit)
{
    uint64_t code = pp_read_word(&t.memory->memory, frame + t.layout->frame.code);
    fake_write_u64(t.memory, frame + t.layout->frame.instruction_pointer,
                   code + t.layout->code.bytecode + 2 * unit);
}

static uint64_t enter(uint64_t frame, const char *name)
{
    fake_write_u64(t.memory, frame + t.layout->frame.code, new_code(name));
    fake_write_u64(t.memory, frame + t.layout->frame.previous, t.leaf);
    move_to(frame, 3);
    publish(frame);
    return frame;
}

static uint64_t call(const char *name)
{
    uint64_t frame = t.top;
    t.top += t.layout->frame.locals + 8 * EXTRA_WORDS;
    return enter(frame, name);
}

static uint64_t resume(const char *name)
{
    uint64_t generator = fake_alloc(t.memory, 256), frame = generator + t.layout->generator.frame;
    uint64_t own = generator + t.layout->generator.exception_state;
    fake_write_u64(t.memory, own + t.layout->exception_state.previous, t.exception_state);
    t.exception_state = own;
    fake_write_u8(t.memory, frame + t.layout->frame.owner, PP_OWNER_GENERATOR);
    return enter(frame, name);
}

static enum pp_walk_result walk(void)
{
    pp_snapshot_take(&t.walker.snapshot, &t.memory->memory, t.plan, NULL, 0);
    enum pp_walk_result result = pp_walk(&t.walker, &t.codes, t.state, STATE_ID, t.now, &t.frames);
    pp_snapshot_replan(&t.walker.snapshot, &t.plan);
    return result;
}

static void assert_walk(enum pp_walk_result result, const char *expected)
{
    char names[256] = "";
    assert_int_equal(walk(), result);
    PP_EACH (frame, t.frames.items)
        if (frame->code)
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? " " : "",
                     frame->code->name);
    assert_string_equal(names, expected);
}

TEST(an_unchanged_stack_takes_one_call)
{
    call("a");
    resume("g");
    uint64_t leaf = call("b");
    assert_walk(PP_WALK_WHOLE, "a g b");
    size_t before = t.memory->gathers;
    assert_walk(PP_WALK_WHOLE, "a g b");
    assert_int_equal(t.memory->gathers, before + 1);
    move_to(leaf, 7);
    assert_walk(PP_WALK_WHOLE, "a g b");
    assert_int_equal(t.frames.kept, 3);
    assert_int_equal(arrlast(t.frames.items).offset, 14);
}

TEST(a_frame_that_has_not_started_is_hidden)
{
    call("a");
    move_to(call("b"), -1);
    assert_walk(PP_WALK_WHOLE, "a");
}

TEST(a_cframe_that_is_not_filled_in_is_repaired)
{
    call("a");
    call("b");
    publish(0x1234567);
    assert_walk(PP_WALK_REPAIRED, "a b");
    publish(0);
    assert_walk(PP_WALK_REPAIRED, "a b");
}

TEST(a_generator_that_has_yielded_is_not_a_whole_stack)
{
    call("a");
    uint64_t running = resume("g"), outer = t.exception_state, yielded = resume("h");
    fake_write_u64(t.memory, yielded + t.layout->frame.previous, 0);
    assert_walk(PP_WALK_REPAIRED, "a g");
    t.exception_state = outer;
    t.leaf = running;
    call("b");
    publish(yielded);
    assert_walk(PP_WALK_REPAIRED, "a g b");
}

TEST(a_popped_frame_is_gone)
{
    call("a");
    t.top = call("b");
    publish(t.leaf);
    assert_walk(PP_WALK_REPAIRED, "a");
}

TEST(a_senseless_frame_does_not_pass_its_callees_time_to_its_caller)
{
    call("a");
    uint64_t middle = call("b");
    resume("g");
    call("c");
    fake_write_u64(t.memory, middle + t.layout->frame.code, t.state);
    assert_int_equal(walk(), PP_WALK_TORN);
}

TEST(a_cycle_costs_a_sample)
{
    uint64_t root = call("a"), leaf = call("b");
    fake_write_u64(t.memory, root + t.layout->frame.previous, leaf);
    assert_int_equal(walk(), PP_WALK_TORN);
}

TEST(another_thread_state_at_the_address_is_noticed)
{
    fake_write_u64(t.memory, t.state + t.layout->thread.id, STATE_ID + 1);
    assert_int_equal(walk(), PP_WALK_STALE);
}

TEST(new_code_at_an_old_address_gets_its_own_name)
{
    call("a");
    uint64_t code = pp_read_word(&t.memory->memory, call("old") + t.layout->frame.code);
    for (int tick = 0; tick < 5; tick++, t.now += 10 * PP_MILLISECOND)
        assert_walk(PP_WALK_WHOLE, "a old");
    uint64_t name = pp_read_word(&t.memory->memory, code + t.layout->code.qualified_name);
    fake_write(t.memory, name + t.layout->str.ascii_data, "new", 3);
    t.now += 20 * PP_MILLISECOND;
    assert_walk(PP_WALK_WHOLE, "a new");
}

TEST(garbage_never_does_more_than_fail_a_walk)
{
    uint64_t places[] = {t.state, t.cframe, t.chunk, call("a"), resume("g"), call("b"), call("c")};
    unsigned seed = 11;
    int failures = 0, wholes = 0;
    for (int round = 0; round < 5000; round++) {
        uint64_t base = places[random_below(&seed, PP_COUNT(places))];
        uint64_t address = base + 8 * random_below(&seed, base == t.state    ? 40
                                                          : base == t.cframe ? 4
                                                                             : 9);
        uint64_t original = pp_read_word(&t.memory->memory, address);
        uint64_t garbage[] = {0, UINT64_MAX, original + 8, (uint64_t)rand_r(&seed) << 20,
                              places[random_below(&seed, PP_COUNT(places))]};
        fake_write_u64(t.memory, address, garbage[random_below(&seed, PP_COUNT(garbage))]);
        enum pp_walk_result result = walk();
        failures += result != PP_WALK_WHOLE;
        wholes += result == PP_WALK_WHOLE;
        assert_in_range(arrlen(t.frames.items), 0, 5);
        fake_write_u64(t.memory, address, original);
        assert_walk(PP_WALK_WHOLE, "a g b c");
    }
    assert_true(failures > 100 && wholes > 100);
}

TEST(stacks_that_share_one_deep_chain_are_cut_once_they_hold_millions_of_frames)
{
    for (int i = 0; i < 150; i++)
        call("deep");
    t.codes.frames_held = 4000000;
    assert_int_equal(walk(), PP_WALK_WHOLE);
    assert_true(t.frames.truncated);
    assert_int_equal(t.codes.frames_held, 4000000 + arrlen(t.frames.items));
    pp_frames_free(&t.frames);
    assert_int_equal(t.codes.frames_held--, 4000000);
    assert_int_equal(walk(), PP_WALK_WHOLE);
    assert_int_equal(arrlen(t.frames.items), 150);
}

int main(void)
{
#define WALK_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        WALK_TEST(an_unchanged_stack_takes_one_call),
        WALK_TEST(a_frame_that_has_not_started_is_hidden),
        WALK_TEST(a_cframe_that_is_not_filled_in_is_repaired),
        WALK_TEST(a_generator_that_has_yielded_is_not_a_whole_stack),
        WALK_TEST(a_popped_frame_is_gone),
        WALK_TEST(a_senseless_frame_does_not_pass_its_callees_time_to_its_caller),
        WALK_TEST(a_cycle_costs_a_sample),
        WALK_TEST(stacks_that_share_one_deep_chain_are_cut_once_they_hold_millions_of_frames),
        WALK_TEST(another_thread_state_at_the_address_is_noticed),
        WALK_TEST(new_code_at_an_old_address_gets_its_own_name),
        WALK_TEST(garbage_never_does_more_than_fail_a_walk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
