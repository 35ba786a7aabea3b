#include "base/containers.h"
#include "base/gzip.h"
#include "profile/load.h"
#include "profile/pprof.h"
#include "support/profiles.h"
#include "support/unit.h"
#include "view/exports/exports.h"

static struct pp_error error;

static struct pp_profile *parse_text(const char *text)
{
    return pp_profile_parse(text, strlen(text), &error);
}

static char *pack(const struct pp_profile *profile, size_t *size)
{
    char *bytes;
    FILE *out = open_memstream(&bytes, size);
    assert_true(pp_pprof_write(profile, out, &error));
    fclose(out);
    return bytes;
}

static char *fold(const struct pp_profile *profile, size_t type)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_true(pp_folded_write(&(struct pp_view){profile, .type = type}, out, &error));
    fclose(out);
    return text;
}

static struct pp_profile *random_profile_with_stacks(unsigned seed)
{
    struct pp_profile *profile = random_profile(seed);
    PP_AUTO(pp_drop_memory) bool *kept = pp_alloc(hmlenu(profile->samples));
    for (size_t i = 0; i < hmlenu(profile->samples); i++)
        kept[i] = profile->samples[i].key.stack;
    pp_profile_keep_samples(profile, kept);
    return profile;
}

TEST(pprof_is_read_back_as_it_was_written)
{
    for (unsigned seed = 0; seed < 100; seed++) {
        PROFILE written = random_profile_with_stacks(seed);
        written->duration = seed;
        size_t size;
        TEXT bytes = pack(written, &size);
        PROFILE read = pp_profile_parse(bytes, size, &error);
        assert_non_null(read);
        TEXT expected = describe_samples(written);
        TEXT found = describe_samples(read);
        assert_string_equal(found, expected);
        assert_int_equal(read->default_type, PP_VALUE_CPU);
        assert_int_equal(read->period, written->period);
        assert_int_equal(read->duration, seed);
    }
}

TEST(every_truncation_of_pprof_is_refused)
{
    PROFILE written = random_profile(3);
    size_t size, bare_size;
    TEXT zipped = pack(written, &size);
    TEXT bare = pp_gunzip(zipped, size, SIZE_MAX, &bare_size, &error);
    assert_true(bare_size > 500);
    while (size--)
        assert_null(pp_profile_parse(zipped, size, &error));
    while (bare_size--)
        assert_null(pp_profile_parse(bare, bare_size, &error));
}

TEST(damaged_pprof_is_refused_or_is_a_sound_profile)
{
    PROFILE written = random_profile(3);
    size_t size, refused = 0;
    TEXT zipped = pack(written, &size);
    TEXT bare = pp_gunzip(zipped, size, SIZE_MAX, &size, &error);
    for (unsigned round = 0, seed = 1; round < 2000; round++) {
        TEXT damaged = memcpy(pp_alloc(size), bare, size);
        for (int count = 1 + random_below(&seed, 3); count; count--)
            damaged[random_below(&seed, size)] = (char)random_below(&seed, 256);
        PROFILE read = pp_pprof_read(damaged, size, &error);
        refused += !read;
        if (read)
            free(describe_samples(read)); /* The sanitizers check every id on the way. */
    }
    assert_in_range(refused, 500, 1999);
}

TEST(gzip_is_limited_by_what_it_inflates_to)
{
    static const char zeros[1 << 20];
    char *bytes;
    size_t size, inflated;
    FILE *out = open_memstream(&bytes, &size);
    for (int member = 0; member < 2; member++) {
        struct pp_gzip *gzip = pp_gzip_begin(out, &error);
        pp_gzip_write(gzip, zeros, sizeof zeros);
        assert_true(pp_gzip_end(gzip, &error));
    }
    fclose(out);
    TEXT content = pp_gunzip(bytes, size, 2 * sizeof zeros, &inflated, &error);
    assert_int_equal(inflated, 2 * sizeof zeros);
    assert_memory_equal(content + sizeof zeros, zeros, sizeof zeros);
    assert_null(pp_gunzip(bytes, size, 2 * sizeof zeros - 1, &inflated, &error));
    assert_contains(error.message, "inflates past the limit");
    free(bytes);
}

TEST(folded_frames_are_taken_apart)
{
    static const char *const cases[][2] = {
        {"f (a.py:12) 3", "f@a.py:0:12 |3\n"},
        {"f (C:\\Apps (x86)\\a.py:7) 3", "f@C:\\Apps (x86)\\a.py:0:7 |3\n"},
        {"f (a.py) 3", "f@a.py:0:0 |3\n"},
        {"thread (1234) 3", "thread (1234)@:0:0 |3\n"},
        {"g(int) 3", "g(int)@:0:0 |3\n"},
        {"step 2 3", "step 2@:0:0 |3\n"},
        {"a;b 1\na;b 2", "b@:0:0 a@:0:0 |3\n"},
        {" 3", "[unknown]@:0:0 |3\n"},
    };
    for (size_t i = 0; i < PP_COUNT(cases); i++) {
        PROFILE profile = parse_text(cases[i][0]);
        TEXT found = describe_samples(profile);
        assert_string_equal(found, cases[i][1]);
    }
}

TEST(folded_reads_the_same_however_it_was_saved)
{
    static const char *const forms[] = {
        "a;b 1\r\nc 2\r\n", "a;b 1\rc 2", "\xef\xbb\xbf\n\n a; b; \t1 \n \nc\t2\n\n",
        "# interval: 100\na;b 1\nc 2", "\357\273\277a;b 1\r\n\357\273\277c 2\r\n"};
    static const char utf16[] = "\xff\xfe"
                                "a\0;\0b\0 \0001\0\r\0\n\0c\0 \0002\0";
    for (size_t i = 0; i <= PP_COUNT(forms); i++) {
        PROFILE profile = i < PP_COUNT(forms) ? parse_text(forms[i])
                                              : pp_profile_parse(utf16, sizeof utf16 - 1, &error);
        TEXT found = fold(profile, 0);
        assert_string_equal(found, "a;b 1\nc 2\n");
    }
}

TEST(a_bad_count_is_named_with_its_line)
{
    static const char *const counts[] = {"1.5", "1,000", "-1", "b", "9223372036854775808"};
    for (size_t i = 0; i < PP_COUNT(counts); i++) {
        TEXT text = pp_format("a 1\r\n\r\na %s\r\n", counts[i]);
        assert_null(parse_text(text));
        assert_contains(error.message, "line 3");
        assert_contains(error.message, counts[i]);
    }
}

TEST(folded_is_read_back_as_it_was_written)
{
    for (unsigned seed = 0; seed < 100; seed++) {
        PROFILE written = random_profile(seed);
        pp_profile_add(written, (struct pp_sample){stack_from_text(written, "# a; b 1;c ")},
                       (int64_t[]){1, 1, 1});
        TEXT first = fold(written, PP_VALUE_WALL);
        PROFILE read = parse_text(first);
        assert_int_equal(pp_profile_total(read, 0), pp_profile_total(written, PP_VALUE_WALL));
        TEXT second = fold(read, 0);
        assert_contains(second, "\\x23 a;\\x20b 1 ();c  () 1\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pprof_is_read_back_as_it_was_written),
        cmocka_unit_test(every_truncation_of_pprof_is_refused),
        cmocka_unit_test(damaged_pprof_is_refused_or_is_a_sound_profile),
        cmocka_unit_test(gzip_is_limited_by_what_it_inflates_to),
        cmocka_unit_test(folded_frames_are_taken_apart),
        cmocka_unit_test(folded_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_bad_count_is_named_with_its_line),
        cmocka_unit_test(folded_is_read_back_as_it_was_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
