#include "base/clock.h"
#include "base/resource.h"
#include "base/text.h"
#include "support/profiles.h"
#include "support/unit.h"
#include "view/summary/summary.h"

static void add(struct pp_profile *profile, const char *frames, const char *state, int cpu_ms,
                int wall_ms)
{
    struct pp_sample sample = {stack_from_text(profile, frames),
                               pp_profile_text_label(profile, 0, "state", state)};
    pp_profile_add(profile, sample,
                   (int64_t[]){1, cpu_ms * PP_MILLISECOND, wall_ms * PP_MILLISECOND});
}

static struct pp_summary ten_seconds_of(struct pp_profile *profile)
{
    profile->duration = 10 * PP_SECOND;
    return (struct pp_summary){
        .profile = profile,
        .quality = {.threads = 1, .python = "3.11.2", .rounds = 980, .busy_ticks = 900},
        .rate = 100,
        .path = "out.pb.gz",
        .viewer = "view",
    };
}

static char *print(struct pp_summary summary, bool colour)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    pp_summary_print(&(struct pp_console){out, colour}, &summary);
    fclose(out);
    return text;
}

TEST(a_long_note_keeps_the_advice_at_its_end)
{
    PROFILE profile = pp_profile_new_recording(1, false);
    struct pp_summary summary = ten_seconds_of(profile);
    snprintf(summary.quality.left_out, sizeof summary.quality.left_out, "%0700d Advice.", 0);
    TEXT text = print(summary, false);
    assert_contains(text, "Advice.");
}

TEST(a_busy_program)
{
    PROFILE profile = pp_profile_new_recording(1, false);
    add(profile, "main@/srv/app.py:3;save@/srv/app.py:9;encode@/usr/lib/python3.11/json.py:70",
        "running", 6000, 6000);
    add(profile, "main@/srv/app.py:4", "running", 2000, 2000);
    add(profile, "main@/srv/app.py:5;tiny@/srv/app.py:20", "blocked", 0, 2000);
    TEXT text = print(ten_seconds_of(profile), false);
    assert_string_equal(text, "8.00 s of CPU time in 10.0 s: 0.80 cores\n"
                              "Python 3.11.2, 1 thread, sampled at 98 Hz of 100 asked\n"
                              "\n"
                              "    Own CPU time    With callees  Function     Line\n"
                              "   6.00 s  75.0%   6.00 s  75.0%  encode       json.py:70\n"
                              "                    6.00 s of it    from save  app.py:9\n"
                              "   2.00 s  25.0%   8.00 s 100.0%  main         app.py:4\n"
                              "\n"
                              "Wrote out.pb.gz\n"
                              "View it with: view out.pb.gz\n");
    TEXT coloured = print(ten_seconds_of(profile), true);
    assert_contains(coloured, "\033[1m");
}

TEST(an_idle_program_shows_where_it_waits)
{
    PROFILE profile = pp_profile_new_recording(1, false);
    add(profile, "serve@app.py:7;wait@/usr/lib/python3.11/threading.py:320", "blocked", 0, 9990);
    add(profile, "tick@app.py:2", "running", 10, 10);
    TEXT text = print(ten_seconds_of(profile), false);
    assert_contains(text, "10.0 ms of CPU time in 10.0 s: 0.00 cores, mostly idle");
    assert_contains(text, "Own wall time");
    assert_contains(text, "from serve  app.py:7");
    assert_contains(text, "9.99 s  99.9%  blocked");
    assert_lacks(text, "100.0%");
}

TEST(a_program_that_is_denied_a_core_is_not_idle)
{
    PROFILE profile = pp_profile_new_recording(1, false);
    add(profile, "spin@app.py:2", "running", 500, 500);
    add(profile, "spin@app.py:2", "runnable", 0, 9500);
    TEXT text = print(ten_seconds_of(profile), false);
    assert_contains(text, "0.05 cores, mostly waiting for a core");
    assert_contains(text, "Own CPU time");
    assert_lacks(text, "Own wall time");
    assert_contains(text, "9.50 s  95.0%  waiting for a core");
}

TEST(queueing_and_lost_time_are_told)
{
    PROFILE profile = pp_profile_new_recording(1, false);
    add(profile, "f@a.py:1;[unreadable]", "running", 1000, 2000);
    add(profile, "[unsampled]", "running", 3000, 0);
    add(profile, "f@a.py:1;[gil wait]", "gil", 0, 6000);
    TEXT text = print(ten_seconds_of(profile), false);
    assert_contains(text, "6.00 s  75.0%  waiting for the GIL");
    assert_contains(text, "1.00 s of CPU time (25.0%) and 2.00 s of wall time (25.0%)");
    assert_contains(text, "3.00 s of CPU time (75.0%) fell between samples");
}

TEST(notes_appear_only_when_they_matter)
{
    PROFILE profile = pp_profile_new_recording(1, false);
    add(profile, "f@a.py:1", "running", 9000, 9000);
    struct pp_summary summary = ten_seconds_of(profile);
    summary.quality.late_ticks = 80;
    summary.quality.unreachable_ticks = 1;
    TEXT quiet = print(summary, false);
    assert_lacks(quiet, "Note");

    summary.quality.late_ticks = 100;
    summary.quality.unreachable_ticks = 300;
    summary.quality.rate_lowered = summary.quality.coarse_cpu_clock = true;
    TEXT loud = print(summary, false);
    assert_contains(loud, "CAP_SYS_NICE");
    assert_contains(loud, "300 of 900 samples");
    assert_contains(loud, "rate was lowered");
    assert_contains(loud, "steps of 10 ms");
}

TEST(an_empty_recording_and_an_awkward_path)
{
    PROFILE profile = pp_profile_new_recording(1, false);
    struct pp_summary summary = ten_seconds_of(profile);
    profile->duration = 0;
    summary.path = "-it's here";
    TEXT text = print(summary, false);
    assert_contains(text, "before its first sample");
    assert_contains(text, "view './-it'\\''s here'\n");
    assert_lacks(text, "nan");
}

TEST(any_profile_fits_the_page_and_stays_text)
{
    for (unsigned seed = 0; seed < 100; seed++) {
        PROFILE profile = random_profile(seed);
        TEXT frames = pp_format("%0*d@a.py:1;\033]0%0*d日本@/lib/python/%0*d\r.py:1", seed, 0,
                                seed * 7 % 60, 0, seed * 13 % 70, 0);
        add(profile, frames, "running", 500 * (1 + seed % 3), 100000000);
        struct pp_summary summary = ten_seconds_of(profile);
        summary.quality.late_ticks = summary.quality.unreachable_ticks = seed * 9;
        TEXT text = print(summary, false);
        assert_null(strpbrk(text, "\033\r"));
        for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
            assert_in_range(pp_text_width(line), 0, PP_CONSOLE_COLUMNS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_note_keeps_the_advice_at_its_end),
        cmocka_unit_test(a_busy_program),
        cmocka_unit_test(an_idle_program_shows_where_it_waits),
        cmocka_unit_test(a_program_that_is_denied_a_core_is_not_idle),
        cmocka_unit_test(queueing_and_lost_time_are_told),
        cmocka_unit_test(notes_appear_only_when_they_matter),
        cmocka_unit_test(an_empty_recording_and_an_awkward_path),
        cmocka_unit_test(any_profile_fits_the_page_and_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
