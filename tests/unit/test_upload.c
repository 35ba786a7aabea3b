/* The parts of src/upload that need no server. */
#include "support/unit.h"

#include "base/containers.h"
#include "base/json.h"
#include "profile/load.h"
#include "support/profiles.h"
#include "upload/backoff.h"
#include "upload/journal.h"
#include "upload/pieces.h"

#define PIECES PP_AUTO(pp_pieces_drop) struct pp_bytes *
#define WITH_SIZE(text) text, strlen(text)

static const char *const no_secrets[] = {NULL};

static struct pp_profile *parse(const struct pp_bytes *piece)
{
    struct pp_error error;
    struct pp_profile *profile = pp_profile_parse(piece->data, piece->size, &error);
    assert_non_null(profile);
    return profile;
}

/* Each sample is a chain of `depth` functions of its own. */
static struct pp_profile *wide_profile(int samples, int depth)
{
    struct pp_profile *profile = pp_profile_new_recording(1000, false);
    for (int i = 0; i < samples; i++) {
        struct pp_sample sample = {.labels = pp_profile_number_label(profile, 0, "tid", i)};
        for (int level = 0; level < depth; level++) {
            TEXT name = pp_format("function_%d_%d", i, level);
            sample.stack =
                pp_profile_stack(profile, sample.stack, pp_profile_marker(profile, name));
        }
        pp_profile_add(profile, sample, (int64_t[]){1, i % 3 * 700, 1000 + i});
    }
    return profile;
}

TEST(pieces_keep_all_time_within_any_limits)
{
    for (unsigned round = 0, seed = 1; round < 60; round++) {
        PROFILE whole = wide_profile(random_below(&seed, 60), 1 + random_below(&seed, 30));
        const struct pp_piece_rules rules = {.bytes = 300 + random_below(&seed, 4000),
                                             .samples = round % 3 ? random_below(&seed, 40) : 0,
                                             .depth = 1 + random_below(&seed, 40),
                                             .with_counts = round % 2};
        int type = round % 4 < 2 ? PP_VALUE_CPU : PP_VALUE_WALL;
        PIECES pieces = pp_pieces_cut(whole, pp_profile_type_name(whole, type), &rules);
        assert_true(rules.samples ? arrlen(pieces) >= 1 : arrlen(pieces) == 1);
        int64_t total = 0;
        PP_EACH (piece, pieces) {
            PROFILE part = parse(piece);
            uint32_t inflated;
            memcpy(&inflated, piece->data + piece->size - sizeof inflated, sizeof inflated);
            assert_in_range(inflated, 1, rules.bytes);
            assert_true(!rules.samples || hmlenu(part->samples) <= rules.samples);
            assert_int_equal(part->start_time, (piece - pieces) * PP_MILLISECOND);
            assert_int_equal(hmlen(part->labels), 1);
            for (size_t i = 0; i < hmlenu(part->samples); i++) {
                size_t depth = 0;
                for (pp_id at = part->samples[i].key.stack; at; at = part->stacks[at].key.callers)
                    depth++;
                assert_in_range(depth, 1, rules.depth);
            }
            total += pp_profile_total(part, rules.with_counts);
        }
        assert_int_equal(total, pp_profile_total(whole, type));
    }
}

TEST(a_long_recording_starts_near_its_end_and_a_deep_stack_keeps_its_root)
{
    PROFILE whole = wide_profile(1, 5);
    whole->start_time = 1000;
    whole->duration = 500;
    const struct pp_piece_rules rules = {.bytes = 9999, .samples = 9, .depth = 3, .oldest = 100};
    PIECES pieces = pp_pieces_cut(whole, "wall", &rules);
    PROFILE part = parse(pieces);
    assert_int_equal(part->start_time, 1400);
    assert_int_equal(part->samples[0].key.stack,
                     stack_from_text(part, "function_0_0;function_0_1;[truncated]"));
}

TEST(replies_get_a_verdict_a_reason_and_a_delay)
{
    const struct {
        int status;
        enum pp_verdict verdict;
        const char *body, *reason;
        int64_t delay;
    } cases[] = {
        {200, PP_ACCEPTED, "", "", 0},
        {400, PP_REFUSED, "{\"code\":\"invalid_argument\",\"message\":\"big\"}", "HTTP 400: big",
         0},
        {400, PP_TRY_AGAIN, "{\"error\":\"server_error\"}", "HTTP 400: server_error", 0},
        {409, PP_TRY_AGAIN,
         "{\"error\":{\"message\":\"m\",\"details\":[7,{\"retryDelay\":\"0.25s\"}]}}",
         "HTTP 409: m", PP_SECOND / 4},
        {429, PP_TRY_AGAIN,
         "{\"error\":{\"message\":\"m\",\"details\":[{\"retryDelay\":\"99999s\"}]}}", "HTTP 429: m",
         3600 * PP_SECOND},
        {501, PP_REFUSED, "", "HTTP 501", 0},
        {502, PP_TRY_AGAIN, "bad\ngateway\r\n", "HTTP 502: bad gateway", 0},
    };
    for (size_t i = 0; i < PP_COUNT(cases); i++) {
        struct pp_outcome outcome =
            pp_reply_judge(cases[i].status, WITH_SIZE(cases[i].body), no_secrets);
        assert_int_equal(outcome.verdict, cases[i].verdict);
        assert_string_equal(outcome.reason, cases[i].reason);
        assert_int_equal(outcome.delay, cases[i].delay);
    }
}

TEST(a_reply_cannot_choose_a_header_or_a_path)
{
    int64_t lifetime;
    assert_null(pp_reply_token(WITH_SIZE("{\"access_token\":\"a\\r\\nHost: b\"}"), &lifetime));
    assert_true(pp_is_cloud_profile_name("projects/example.com:shop/profiles/1a"));
    const char *names[] = {"projects/p/profiles/..", "projects/p/profiles/1?x",
                           "projects/p/other/1", "projects/p/profiles/%2e",
                           "projects/p/profiles/1/2"};
    for (size_t i = 0; i < PP_COUNT(names); i++)
        assert_false(pp_is_cloud_profile_name(names[i]));
}

TEST(damaged_replies_yield_nothing_unsafe)
{
    static const char model[] =
        "{\"name\":\"projects/p/profiles/1\",\"profileType\":\"CPU\",\"duration\":\"10s\","
        "\"access_token\":\"abc\",\"expires_in\":3599,"
        "\"error\":{\"message\":\"no hunter2\",\"details\":[{\"retryDelay\":\"5s\"}]}}";
    int understood = 0;
    for (unsigned round = 0, seed = 2; round < 5000; round++) {
        size_t size = round % 4 ? strlen(model) : 1 + random_below(&seed, strlen(model));
        TEXT body = memcpy(pp_alloc(size), model, size); /* With no 0 after it. */
        for (int changes = random_below(&seed, 4); changes--;)
            body[random_below(&seed, size)] = random_below(&seed, 256);
        struct pp_outcome outcome =
            pp_reply_judge(503, body, size, (const char *[]){"hunter2", NULL});
        assert_lacks(outcome.reason, "hunter2");
        assert_in_range(outcome.delay, 0, 3600 * PP_SECOND);
        int64_t lifetime;
        TEXT token = pp_reply_token(body, size, &lifetime);
        assert_true(!token || !strpbrk(token, " \r\n"));
        struct pp_wanted_profile wanted;
        if (pp_reply_wanted_profile(body, size, &wanted)) {
            understood++;
            assert_in_range(wanted.duration, 1, 3600 * PP_SECOND);
        }
    }
    assert_in_range(understood, 500, 4500);
}

TEST(a_parcel_comes_back_whole_or_not_at_all)
{
    PP_JSON address = json_object_new_object();
    pp_json_add_given(address, "pod", "two\nlines");
    struct pp_bytes bytes = pp_parcel_pack(&(struct pp_parcel){address, "a\n\0b", 4});
    struct pp_parcel parcel;
    assert_true(pp_parcel_unpack(bytes, &parcel));
    assert_string_equal(pp_json_text(parcel.address, "pod"), "two\nlines");
    assert_int_equal(parcel.size, 4);
    assert_memory_equal(parcel.pprof, "a\n\0b", 4);
    json_object_put(parcel.address);
    for (size_t i = 0; i < bytes.size; i++) {
        assert_false(pp_parcel_unpack((struct pp_bytes){bytes.data, i}, &parcel));
        bytes.data[i] ^= 1;
        assert_false(pp_parcel_unpack(bytes, &parcel));
        bytes.data[i] ^= 1;
    }
    free(bytes.data);
}

TEST(a_value_is_cut_between_characters)
{
    PP_JSON object = json_object_new_object();
    pp_json_add_cut(object, "key", "a\u00e9\u00e9", 4);
    assert_string_equal(pp_json_text(object, "key"), "a\u00e9");
}

TEST(waits_double_with_jitter_and_honour_the_server)
{
    struct pp_backoff backoff = {1000, 60000, 0};
    int64_t ceiling = 1000, least = INT64_MAX, most = 0;
    for (int i = 0; i < 100; i++, ceiling = MIN(2 * ceiling, 60000)) {
        assert_in_range(pp_backoff_next(&backoff, 0), ceiling / 2, ceiling);
        int64_t wait = pp_backoff_next(&backoff, 100000);
        least = MIN(least, wait);
        most = MAX(most, wait);
    }
    assert_true(100000 <= least && least < most && most <= 110000);
}

static int logged;

static void count_line(const char *line)
{
    assert_contains(line, "store: ");
    logged++;
}

TEST(a_reason_is_logged_once_whatever_its_numbers_and_series)
{
    struct pp_journal journal = {.log = count_line, .destination = "store"};
    const char *reasons[] = {"{a=\"b\"} is 12 s old", "{c=\"d\"} is 345 s old", "{} is too big"};
    const int expected[] = {1, 1, 2};
    for (size_t i = 0; i < PP_COUNT(reasons); i++) {
        struct pp_outcome outcome = pp_reply_judge(400, WITH_SIZE(reasons[i]), no_secrets);
        pp_journal_record(&journal, &outcome);
        assert_int_equal(logged, expected[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_keep_all_time_within_any_limits),
        cmocka_unit_test(a_long_recording_starts_near_its_end_and_a_deep_stack_keeps_its_root),
        cmocka_unit_test(replies_get_a_verdict_a_reason_and_a_delay),
        cmocka_unit_test(a_reply_cannot_choose_a_header_or_a_path),
        cmocka_unit_test(damaged_replies_yield_nothing_unsafe),
        cmocka_unit_test(a_parcel_comes_back_whole_or_not_at_all),
        cmocka_unit_test(a_value_is_cut_between_characters),
        cmocka_unit_test(waits_double_with_jitter_and_honour_the_server),
        cmocka_unit_test(a_reason_is_logged_once_whatever_its_numbers_and_series),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
