/* Versions, and the layouts that go with them. */
#include "python/known_layouts.h"
#include "support/fake_memory.h"
#include "support/unit.h"

static void assert_parsed(const char *text, const char *expected)
{
    struct pp_version version;
    char formatted[24] = "";
    if (pp_version_parse(text, &version))
        pp_version_format(&version, formatted, sizeof formatted);
    assert_string_equal(formatted, expected);
}

TEST(parses_only_what_sys_version_holds)
{
    assert_parsed("3.10.13 (main, May 21 2025, 02:49:26) [GCC 12.2.0]", "3.10.13");
    assert_parsed("3.8.18 | packaged by conda-forge | (default, Dec 23 2023) \n[GCC 12]", "3.8.18");
    assert_parsed("3.9.2+ (heads/3.9:abc, Feb 28 2021) \n[Clang 11]", "3.9.2");
    assert_parsed("3.10.0b4 (main, Jul 10 2021) [GCC]", "3.10.0b4");
    assert_parsed("3.8.18", "");
    assert_parsed("3.8.18/lib (x) [y]", "");
    assert_parsed("3.0.2 (a library)", "");
    assert_parsed("3.264.1 (main) [GCC]", "");
}

static struct pp_layout layout_of(int minor, int micro)
{
    struct pp_layout layout;
    assert_true(pp_layout_for(&(struct pp_version){3, minor, micro, PP_FINAL, 0, false}, &layout,
                              &(struct pp_error){0}));
    return layout;
}

TEST(a_layout_tells_what_its_version_lacks)
{
    assert_true(pp_has(layout_of(11, 0).thread.cframe) && !pp_has(layout_of(11, 0).thread.frame));
    assert_true(!pp_has(layout_of(13, 0).thread.cframe) && pp_has(layout_of(13, 0).thread.frame));
    assert_true(!pp_has(layout_of(14, 4).gc.count1) && pp_has(layout_of(14, 5).gc.count1));
    assert_int_equal(layout_of(11, 0).thread.size, layout_of(11, 0).thread.stack_top + 8);
    assert_int_equal(layout_of(8, 0).thread.size, layout_of(8, 0).thread.id + 8);
}

/* The _Py_DebugOffsets of the release that was measured, and where it has some of the fields. */
struct published {
    struct fake_memory *fake;
    uint64_t runtime, modules, collecting, frame_previous;
};

static struct published publish_3_14(void)
{
    struct published published = {.fake = fake_memory_new()};
    const uint64_t runtime = published.runtime = fake_alloc(published.fake, PP_PAGE);
    fake_write(published.fake, runtime, "xdebugpy", 8);
    fake_write_u64(published.fake, runtime + 8, 0x030e09f0);
#define BEGIN(minor, free_threaded)
#define END
#define MEASURED(field, value)
#define GIL_BASE(position)
#define PUBLISHED(field, value, position)                                                          \
    fake_write_u64(published.fake, runtime + (position), value);
#ifdef __aarch64__
#include "offsets/aarch64/3.14.inc"
#else
#include "offsets/x86_64/3.14.inc"
#endif
    published.modules = runtime + 96;
    published.frame_previous = runtime + 256;
    published.collecting = runtime + 656;
    return published;
}

static bool read_layout(const struct published *published, struct pp_layout *layout)
{
    const struct pp_memory *memory = &published->fake->memory;
    struct pp_version version;
    struct pp_error error = {0};
    assert_true(pp_published_version(memory, published->runtime, &version));
    const bool read = pp_layout_read(memory, published->runtime, &version, layout, &error);
    assert_int_equal(error.kind, read ? PP_ERROR_NONE : PP_ERROR_UNSUPPORTED);
    return read;
}

TEST(what_the_target_publishes_wins)
{
    const struct published published = publish_3_14();
    struct pp_layout layout, expected = layout_of(14, 9);
    assert_true(read_layout(&published, &layout));
    assert_memory_equal(&layout, &expected, sizeof layout);

    fake_write_u64(published.fake, published.modules, expected.interpreter.modules = 7664);
    fake_write_u64(published.fake, published.collecting, expected.gc.collecting += 8);
    expected.gc.count1 = expected.gc.count2 = PP_ABSENT;
    assert_true(read_layout(&published, &layout));
    assert_memory_equal(&layout, &expected, sizeof layout);
    fake_memory_free(published.fake);
}

TEST(a_half_loaded_library_is_not_called_unsupported)
{
    const struct published published = publish_3_14();
    const struct pp_memory *memory = &published.fake->memory;
    struct pp_version version;
    assert_true(pp_published_version(memory, published.runtime, &version));
    fake_write_u64(published.fake, published.runtime, 0);
    fake_write_u64(published.fake, published.frame_previous, 0);
    struct pp_layout layout;
    struct pp_error error;
    assert_false(pp_layout_read(memory, published.runtime, &version, &layout, &error));
    assert_int_equal(error.kind, PP_ERROR_NOT_PYTHON);
    fake_memory_free(published.fake);
}

TEST(what_cannot_be_followed_is_refused)
{
    for (int fault = 0; fault < 4; fault++) {
        const struct published published = publish_3_14();
        const uint64_t writes[][2] = {{published.modules, UINT64_C(1) << 32},
                                      {published.modules, 7665},
                                      {published.collecting, PP_MAX_HEADER},
                                      {published.frame_previous, 16}};
        fake_write_u64(published.fake, writes[fault][0], writes[fault][1]);
        assert_false(read_layout(&published, &(struct pp_layout){0}));
        fake_memory_free(published.fake);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parses_only_what_sys_version_holds),
        cmocka_unit_test(a_layout_tells_what_its_version_lacks),
        cmocka_unit_test(what_the_target_publishes_wins),
        cmocka_unit_test(a_half_loaded_library_is_not_called_unsupported),
        cmocka_unit_test(what_cannot_be_followed_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
