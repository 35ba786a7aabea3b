/* Variables of a frame that changes under the reader. tests/e2e/test_dump.py has real ones. */
#include "base/containers.h"
#include "base/resource.h"
#include "python/locals.h"
#include "support/fake_python.h"
#include "support/unit.h"

enum { DEPTH = 200, INNERMOST = DEPTH - 1 };

/* Every frame has two slots called x, of which the first holds 'held'. */
struct scene {
    struct fake_python *python;
    uint64_t thread_state, top, value;
    struct pp_frame frames[DEPTH];
    size_t from, until; /* The gathers during which the innermost call is over. */
};

static void set_up(struct scene *scene, int minor)
{
    struct fake_python *python = fake_python_new(minor, false);
    struct fake_memory *memory = python->memory;
    const struct pp_layout *layout = &python->runtime.layout;
    *scene = (struct scene){.python = python,
                            .thread_state = fake_alloc(memory, PP_MAX_HEADER),
                            .value = fake_str(python, "held")};
    memory->user = scene;
    const uint64_t code = fake_alloc(memory, PP_MAX_HEADER), name = fake_str(python, "x");
    const uint64_t names = fake_object(python, fake_type(python, "tuple", PP_TUPLE), 64);
    fake_write_u64(memory, names + layout->object.item_count, 2);
    fake_write(memory, names + layout->value.tuple_items, (uint64_t[]){name, name}, 16);
    fake_write_u64(memory, code + layout->locals.names, names);
    if (pp_has(layout->locals.kinds))
        fake_write_u64(memory, code + layout->locals.kinds, fake_bytes(python, "\0", 2));
    uint64_t frame = 0;
    for (size_t depth = 0; depth < DEPTH; depth++) {
        const uint64_t previous = frame;
        frame = fake_alloc(memory, PP_MAX_HEADER);
        fake_write_u64(memory, frame + layout->frame.previous, previous);
        fake_write_u64(memory, frame + layout->frame.code, code);
        fake_write_u64(memory, frame + layout->frame.locals, scene->value);
        scene->frames[depth].raw = (struct pp_raw_frame){.address = frame, .code = code};
    }
    scene->top = scene->thread_state + layout->thread.frame;
    if (!pp_has(layout->thread.frame)) {
        const uint64_t cframe = fake_alloc(memory, 64);
        fake_write_u64(memory, scene->thread_state + layout->thread.cframe, cframe);
        scene->top = cframe + layout->cframe.frame;
    }
    fake_write_u64(memory, scene->top, frame);
}

static void set_text(const struct scene *scene, const char *text)
{
    fake_write(scene->python->memory, scene->value + scene->python->runtime.layout.str.ascii_data,
               text, 4);
}

static void expect(const struct scene *scene, size_t depth, const char *value)
{
    PP_AUTO(pp_locals_close) struct pp_locals_reader reader;
    scene->python->memory->gathers = 0;
    pp_locals_open(&reader, &scene->python->runtime, scene->thread_state, scene->frames, DEPTH);
    PP_AUTO(pp_drop_array) struct pp_local *locals = pp_locals_read(&reader, depth);
    assert_int_equal(arrlen(locals), 1);
    PP_EACH (local, locals) {
        assert_string_equal(local->value, value);
        free(local->name);
        free(local->value);
    }
}

TEST(a_frame_at_rest_takes_few_reads_at_any_depth)
{
    for (int minor = 8; minor <= 15; minor++) {
        struct scene scene;
        set_up(&scene, minor);
        for (size_t depth = 0; depth < DEPTH; depth++) {
            expect(&scene, depth, "'held'");
            assert_in_range(scene.python->memory->gathers, 1, 60);
        }
        fake_python_free(scene.python);
    }
}

/* As from 3.11 to 3.13, the frame keeps its pointers, and another object takes the value's place.
 */
static void return_for_a_while(struct fake_memory *memory)
{
    const struct scene *scene = memory->user;
    const bool over = memory->gathers >= scene->from && memory->gathers < scene->until;
    fake_write_u64(memory, scene->top, scene->frames[INNERMOST - over].raw.address);
    set_text(scene, over ? "junk" : "held");
}

TEST(a_call_that_has_returned_is_not_read)
{
    for (int minor = 8; minor <= 15; minor++) {
        struct scene scene;
        set_up(&scene, minor);
        scene.python->memory->before_gather = return_for_a_while;
        scene.until = SIZE_MAX;
        expect(&scene, INNERMOST, "<returned>");
        fake_python_free(scene.python);
    }
}

TEST(what_takes_a_values_place_between_two_calls_is_never_shown)
{
    struct scene scene;
    set_up(&scene, 13);
    scene.python->memory->before_gather = return_for_a_while;
    for (scene.from = 0; scene.from < 40; scene.from++)
        for (scene.until = scene.from; scene.until < scene.from + 12; scene.until++)
            expect(&scene, INNERMOST, "'held'");
    fake_python_free(scene.python);
}

static void keep_changing(struct fake_memory *memory)
{
    char text[32];
    snprintf(text, sizeof text, "%04zu", memory->gathers);
    set_text(memory->user, text);
}

TEST(a_value_can_change_at_one_address)
{
    struct scene scene;
    set_up(&scene, 12);
    scene.python->memory->before_gather = keep_changing;
    expect(&scene, INNERMOST, "<changing>");
    fake_python_free(scene.python);
}

TEST(a_variable_hides_a_later_one_of_its_name)
{
    struct scene scene;
    set_up(&scene, 12);
    const uint64_t slot = scene.frames[0].raw.address + scene.python->runtime.layout.frame.locals;
    fake_write_u64(scene.python->memory, slot + 8, fake_str(scene.python, "outer"));
    expect(&scene, 0, "'held'");
    fake_write_u64(scene.python->memory, slot, 0);
    expect(&scene, 0, "'outer'");
    fake_python_free(scene.python);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_at_rest_takes_few_reads_at_any_depth),
        cmocka_unit_test(a_call_that_has_returned_is_not_read),
        cmocka_unit_test(what_takes_a_values_place_between_two_calls_is_never_shown),
        cmocka_unit_test(a_value_can_change_at_one_address),
        cmocka_unit_test(a_variable_hides_a_later_one_of_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
