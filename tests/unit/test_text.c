#include <iconv.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/resource.h"
#include "base/text.h"
#include "support/unit.h"

static void assert_made(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    free(made);
}

TEST(escapes_only_what_is_not_utf8)
{
    assert_made(pp_text_escape("größe 日本 😀\n"), "größe 日本 😀\n");
    assert_made(pp_text_escape("caf\xe9"), "caf\\xe9");
    assert_made(pp_text_escape("\xc0\xaf"), "\\xc0\\xaf");
    assert_made(pp_text_escape("\xed\xa0\x80"), "\\xed\\xa0\\x80");
    assert_made(pp_text_escape("\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");
    assert_made(pp_text_escape("\xe6\x97"), "\\xe6\\x97");
}

TEST(scrubs_what_steers_a_terminal)
{
    assert_made(pp_text_scrub("a\033[2J\r\n\x7f"), "a\\x1b[2J\\x0d\\x0a\\x7f");
    assert_made(pp_text_scrub("\xc2\x9b \x9b"), "\\u009b \\x9b");
    assert_made(pp_text_scrub("\u202eé\u202c\u2066\u2069"), "\\u202eé\\u202c\\u2066\\u2069");
}

static bool iconv_accepts(iconv_t converter, char *text)
{
    char converted[512], *out = converted;
    size_t left = strlen(text), room = sizeof converted;
    return iconv(converter, &text, &left, &out, &room) != (size_t)-1;
}

TEST(agrees_with_iconv_on_random_bytes)
{
    static const char bytes[] = "a\033\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xe2\xed\xf0\xf4\xf5";
    iconv_t converter = iconv_open("UTF-16LE", "UTF-8");
    unsigned seed = 1;
    for (int round = 0; round < 50000; round++) {
        char text[8] = {0};
        for (int i = random_below(&seed, sizeof text); i--;)
            text[i] = bytes[random_below(&seed, strlen(bytes))];
        PP_AUTO(pp_drop_memory) char *escaped = pp_text_escape(text);
        PP_AUTO(pp_drop_memory) char *fitted = pp_text_fit(text, 6);
        assert_int_equal(pp_text_is_utf8(text), iconv_accepts(converter, text));
        assert_int_equal(pp_text_is_utf8(text), !strcmp(text, escaped));
        assert_true(iconv_accepts(converter, escaped) && iconv_accepts(converter, fitted));
        assert_true(pp_text_width(fitted) <= 6 && !strchr(fitted, '\033'));
    }
    iconv_close(converter);
}

TEST(fits_by_columns)
{
    assert_made(pp_text_fit("größe", 5), "größe");
    assert_made(pp_text_fit("Class.method", 9), "...method");
    assert_made(pp_text_fit("日本語の名前", 8), "...名前");
}

TEST(a_start_ends_between_characters)
{
    assert_int_equal(pp_text_start_in_bytes("aéé", 4), strlen("aé"));
    assert_int_equal(pp_text_start_in_bytes("aéé", 9), strlen("aéé"));
    assert_int_equal(pp_text_start_in_bytes("\x80\x80\x80", 2), 0);
    assert_int_equal(pp_text_start_in_columns("日本語", 5), strlen("日本"));
    assert_int_equal(pp_text_start_in_columns("日本語", 6), strlen("日本語"));
    assert_int_equal(pp_text_start_in_columns("日本語", 1), 0);
}

TEST(parses_durations)
{
    static const struct {
        const char *text;
        int64_t milliseconds;
    } good[] = {{"10", 10000},   {"1.5", 1500}, {"500ms", 500},     {"2m", 120000},
                {"1h", 3600000}, {".3", 300},   {" 2 S\r\n", 2000}, {"1min", 60000}};
    static const char *const bad[] = {"",       "0",     "-1",    "nan",   "inf",
                                      "1e3",    "0x10",  "ms",    "1.2.3", "1,5",
                                      "3weeks", "1m30s", "0.1ms", ".",     "99999999999999999999h"};
    struct pp_error error;
    int64_t duration;
    for (size_t i = 0; i < PP_COUNT(good); i++) {
        assert_true(pp_parse_duration(good[i].text, &duration, &error));
        assert_int_equal(duration, good[i].milliseconds * PP_MILLISECOND);
    }
    for (size_t i = 0; i < PP_COUNT(bad); i++) {
        assert_false(pp_parse_duration(bad[i], &duration, &error));
        assert_contains(error.message, bad[i]);
    }
}

TEST(parses_sizes)
{
    const struct {
        const char *text;
        int64_t size;
    } cases[] = {{"256", 0},
                 {"4096B", 4096},
                 {"500k", 500 << 10},
                 {" 256 MiB\r\n", 256 << 20},
                 {"1.5gb", 3 << 29},
                 {"2Gi", INT64_C(2) << 30},
                 {"1T", INT64_C(1) << 40},
                 {"", 0},
                 {"0", 0},
                 {"-1M", 0},
                 {"1e3", 0},
                 {"M", 0},
                 {"1X", 0},
                 {"1MM", 0},
                 {"99999999999T", 0}};
    for (size_t i = 0; i < PP_COUNT(cases); i++) {
        struct pp_error error;
        int64_t size = 0;
        assert_int_equal(pp_parse_size(cases[i].text, &size, &error), cases[i].size > 0);
        assert_int_equal(size, cases[i].size);
    }
}

TEST(formats_times)
{
    static const struct {
        int64_t time;
        const char *text;
    } cases[] = {{0, "0 s"},
                 {840000, "0.840 ms"},
                 {12500000, "12.5 ms"},
                 {999400000, "999 ms"},
                 {999600000, "1.00 s"},
                 {9996000000, "10.0 s"},
                 {-3200000000, "-3.20 s"},
                 {125 * PP_SECOND, "2m 05s"},
                 {3599600000000, "1h 00m"},
                 {INT64_MIN, "-2562047h 47m"}};
    for (size_t i = 0; i < PP_COUNT(cases); i++) {
        struct pp_short_text made = pp_time_text(cases[i].time);
        assert_string_equal(made.text, cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escapes_only_what_is_not_utf8),
        cmocka_unit_test(scrubs_what_steers_a_terminal),
        cmocka_unit_test(agrees_with_iconv_on_random_bytes),
        cmocka_unit_test(fits_by_columns),
        cmocka_unit_test(a_start_ends_between_characters),
        cmocka_unit_test(parses_durations),
        cmocka_unit_test(parses_sizes),
        cmocka_unit_test(formats_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
