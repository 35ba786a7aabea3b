/* Limits and garbage. test_interpreters.c has the real objects. */
#include "base/containers.h"
#include "base/text.h"
#include "python/dict.h"
#include "python/line_table.h"
#include "support/fake_python.h"
#include "support/unit.h"

TEST(a_str_is_cut_at_a_character)
{
    struct fake_python *python = fake_python_new(11, false);
    const uint64_t str = fake_wide_str(python, (uint32_t[]){'a', 0xe9, 0x1f600, 0xdcff}, 4, 4);
    const char *expected[] = {"",   "a",   "a",   "aé",  "aé",  "aé",
                              "aé", "aé😀", "aé😀", "aé😀", "aé😀", "aé😀\\xff"};
    for (size_t i = 0; i < PP_COUNT(expected); i++) {
        PP_AUTO(pp_drop_memory) char *text = malloc(i + 1);
        assert_true(pp_read_str(&python->runtime, str, text, i + 1));
        assert_string_equal(text, expected[i]);
    }
    fake_python_free(python);
}

TEST(an_object_of_another_type_or_past_the_limit_is_refused)
{
    struct fake_python *python = fake_python_new(13, true);
    const struct pp_runtime *runtime = &python->runtime;
    const uint64_t bytes = fake_bytes(python, "abcd", 4), str = fake_str(python, "abcd");
    char text[8];
    size_t size;
    assert_false(pp_read_str(runtime, bytes, text, sizeof text));
    assert_false(pp_read_str(runtime, fake_wide_str(python, &(uint32_t){0x110000}, 1, 4), text, 8));
    assert_null(pp_read_bytes(runtime, str, 4, &size));
    assert_null(pp_read_bytes(runtime, bytes, 3, &size));
    PP_AUTO(pp_drop_memory) uint8_t *read = pp_read_bytes(runtime, bytes, 4, &size);
    assert_memory_equal(read, "abcd", 4);
    struct pp_peek header;
    assert_true(pp_read_header(runtime, str, PP_STR, &header, runtime->layout.str.ascii_data));
    assert_false(pp_read_header(runtime, str, PP_DICT, &header, runtime->layout.str.ascii_data));
    assert_true(pp_str_equals(runtime, str, "abcd") && !pp_str_equals(runtime, str, "abc"));
    fake_python_free(python);
}

enum { GARBAGE_WORDS = 2048 };

/* Pointers into itself, small numbers and noise, which gets much further than noise alone. */
static uint64_t make_garbage(struct fake_memory *fake, unsigned *seed)
{
    const uint64_t start = fake_alloc(fake, GARBAGE_WORDS * 8);
    for (size_t i = 0; i < GARBAGE_WORDS; i++) {
        const uint64_t choices[] = {start + 8 * random_below(seed, GARBAGE_WORDS),
                                    start + 8 * random_below(seed, GARBAGE_WORDS),
                                    random_below(seed, 9), random_below(seed, 8192),
                                    (uint64_t)rand_r(seed) << 33 ^ rand_r(seed)};
        fake_write_u64(fake, start + 8 * i, choices[random_below(seed, PP_COUNT(choices))]);
    }
    return start;
}

TEST(garbage_gives_valid_text_or_nothing_in_bounded_time)
{
    unsigned seed = 3;
    for (int minor = 8; minor <= 15; minor++) {
        size_t strs = 0, dicts = 0;
        for (int round = 0; round < 20; round++) {
            struct fake_python *python = fake_python_new(minor, minor == 14);
            const struct pp_runtime *runtime = &python->runtime;
            python->runtime.str_hash.rounds = round % 2 ? 13 : 0;
            const uint64_t start = make_garbage(python->memory, &seed);
            for (uint64_t object = start; object < start + GARBAGE_WORDS * 8; object += 8) {
                python->memory->gathers = 0;
                char text[40];
                if (pp_read_str(runtime, object, text, sizeof text)) {
                    assert_true(pp_text_is_utf8(text));
                    strs++;
                }
                pp_read_int(runtime, object, &(int64_t){0});
                free(pp_read_bytes(runtime, object, 4096, &(size_t){0}));
                pp_attribute(runtime, object, "_name");
                struct pp_dict dict;
                if (pp_dict_open(runtime, object, &dict)) {
                    pp_dict_find_int(&dict, (int64_t)object);
                    for (uint64_t at = 0, key, value; pp_dict_next(&dict, &at, &key, &value);)
                        assert_true(key && value);
                    dicts++;
                }
                assert_in_range(python->memory->gathers, 1, 4 * GARBAGE_WORDS);
            }
            fake_python_free(python);
        }
        assert_true(strs > 0 && dicts > 0);
    }
}

static size_t put_signed_varint(uint8_t *bytes, int32_t number)
{
    size_t size = 0;
    uint32_t value = number < 0 ? (uint32_t)-number << 1 | 1 : (uint32_t)number << 1;
    for (; value >= 64; value >>= 6)
        bytes[size++] = 0x40 | (value & 63);
    bytes[size++] = value;
    return size;
}

TEST(any_line_step_is_read_back)
{
    unsigned seed = 4;
    for (int round = 0; round < 500; round++) {
        uint8_t table[20 * 8];
        int32_t lines[20 * 8], line = 1 << 28;
        size_t size = 0, units = 0;
        for (int entry = 0; entry < 20; entry++) {
            const uint32_t length = 1 + random_below(&seed, 8), has_line = random_below(&seed, 4);
            table[size++] = 0x80 | (has_line ? 13 : 15) << 3 | (length - 1);
            const int32_t reach = 1 << random_below(&seed, 23);
            const int32_t step = has_line ? (int32_t)random_below(&seed, 2 * reach) - reach : 0;
            size += has_line ? put_signed_varint(table + size, step) : 0;
            line += step;
            for (uint32_t i = 0; i < length; i++)
                lines[units++] = line;
        }
        for (size_t i = 0; i < units; i++)
            assert_int_equal(pp_line_at(PP_LINES_LOCATIONS, table, size, NULL, 1 << 28, 2 * i),
                             lines[i]);
    }
}

TEST(a_garbled_line_table_is_read_within_its_bounds)
{
    unsigned seed = 5;
    for (int round = 0; round < 30000; round++) {
        const size_t size = 1 + random_below(&seed, 40);
        PP_AUTO(pp_drop_memory) uint8_t *table = malloc(size);
        for (size_t i = 0; i < size; i++)
            table[i] = random_below(&seed, 256);
        const enum pp_line_format format = round % 3;
        assert_int_equal(pp_line_at(format, table, size, NULL, INT32_MAX, -1), INT32_MAX);
        assert_int_equal(pp_line_at(format, table, size, NULL, INT32_MAX, INT32_MAX),
                         pp_line_at(format, table, size, NULL, INT32_MAX, 1 << 20));
    }
}

TEST(marks_in_a_long_line_table_change_no_line)
{
    unsigned seed = 6;
    for (int round = 0; round < 30; round++) {
        const size_t size = 1 + random_below(&seed, 6000);
        PP_AUTO(pp_drop_memory) uint8_t *table = malloc(size);
        for (size_t i = 0; i < size; i++)
            table[i] = random_below(&seed, 2) ? random_below(&seed, 256) : 0;
        const enum pp_line_format format = round % 3;
        PP_AUTO(pp_drop_array) struct pp_line_mark *marks = pp_line_marks(format, table, size);
        assert_int_equal(arrlen(marks), (size - 1) / 1024);
        PP_EACH (mark, marks)
            for (int32_t offset = mark->offset - 300; offset < mark->offset + 300; offset += 3)
                assert_int_equal(pp_line_at(format, table, size, marks, 1, offset),
                                 pp_line_at(format, table, size, NULL, 1, offset));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_str_is_cut_at_a_character),
        cmocka_unit_test(an_object_of_another_type_or_past_the_limit_is_refused),
        cmocka_unit_test(garbage_gives_valid_text_or_nothing_in_bounded_time),
        cmocka_unit_test(any_line_step_is_read_back),
        cmocka_unit_test(a_garbled_line_table_is_read_within_its_bounds),
        cmocka_unit_test(marks_in_a_long_line_table_change_no_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
