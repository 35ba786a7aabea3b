#include "view/summary/summary.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/quantity.h"
#include "base/text.h"
#include "view/summary/function_table.h"
#include "view/summary/interpreter.h"
#include "view/summary/tasks.h"

enum { MAIN_ROWS = 8, SIDE_ROWS = 3 };

static const double IDLE_CORES = 0.1;        /* Below this, the waiting is the story, */
static const double NEGLIGIBLE_CORES = 0.01; /* and below this, the whole story. */
static const double STARVED_CORES = 0.5;     /* Whoever queues for this much is not idle. */
static const double NOTABLE_SHARE = 0.1;
enum { FEWEST_TELLING_TICKS = 40 }; /* A share of fewer ticks is mostly chance. */

static double ratio(int64_t part, int64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : 0;
}

static int64_t time_in_state(const struct pp_profile *profile, const char *state)
{
    int64_t time = 0;
    for (size_t i = 0; i < hmlenu(profile->samples); i++)
        if (!strcmp(pp_sample_label(profile, i, "state"), state))
            time += pp_profile_values(profile, i)[PP_VALUE_WALL];
    return time;
}

static void print_heading(const struct pp_console *console, const struct pp_summary *summary,
                          int64_t cpu, const char *verdict)
{
    const struct pp_quality *quality = &summary->quality;
    int64_t duration = summary->profile->duration;
    double cores = ratio(cpu, duration), rate = ratio(quality->rounds, duration) * PP_SECOND;
    PP_AUTO(pp_drop_memory) char *version = pp_text_scrub(quality->python);

    pp_console_print(console, PP_INK_STRONG, "%s of CPU time in %s", pp_time_text(cpu).text,
                     pp_time_text(duration).text);
    fprintf(console->out, ": %.2f cores%s\n", cores, verdict);
    fprintf(console->out, "Python %s, ", version);
    if (quality->processes > 1)
        fprintf(console->out, "%d processes, ", quality->processes);
    fprintf(console->out, "%d thread%s, sampled at %.*f Hz of %d asked\n", quality->threads,
            pp_plural(quality->threads), rate < 9.95 ? 1 : 0, rate, summary->rate);
}

/* Shown when the program is idle, or when its threads queue for the GIL or for a core. */
static void print_states(const struct pp_console *console, const struct pp_profile *profile,
                         int64_t wall, bool used_little)
{
    struct {
        const char *label, *words;
        bool queueing;
        int64_t time;
    } states[] = {
        {"running", "running", false, 0},
        {"gil", "waiting for the GIL", true, 0},
        {"runnable", "waiting for a core", true, 0},
        {"blocked", "blocked (sleep, I/O or a lock)", false, 0},
        {"unknown", "waiting, for what the kernel does not say", false, 0},
    };
    int64_t queueing = 0;
    for (size_t state = 0; state < PP_COUNT(states); state++) {
        states[state].time = time_in_state(profile, states[state].label);
        queueing += states[state].queueing ? states[state].time : 0;
    }
    if (wall <= 0 || (!used_little && ratio(queueing, wall) < NOTABLE_SHARE))
        return;
    fputc('\n', console->out);
    pp_console_print(console, PP_INK_FAINT, "   Thread states, of %s in all",
                     pp_time_text(wall).text);
    fputc('\n', console->out);
    for (size_t state = 0; state < PP_COUNT(states); state++)
        if (ratio(states[state].time, wall) >= 0.005) {
            pp_console_share(console, PP_INK_PLAIN, states[state].time, wall);
            fprintf(console->out, "  %s\n", states[state].words);
        }
}

struct process_time {
    int64_t key; /* The pid. */
    int64_t value;
};

static int by_time(const void *left, const void *right)
{
    const struct process_time *a = left, *b = right;
    return a->value != b->value ? (a->value < b->value ? 1 : -1)
                                : (a->key > b->key) - (a->key < b->key);
}

static void print_processes(const struct pp_console *console, const struct pp_profile *profile,
                            int64_t cpu)
{
    struct process_time *processes = NULL;
    for (size_t i = 0; i < hmlenu(profile->samples); i++) {
        const struct pp_label *label =
            pp_profile_find_label(profile, profile->samples[i].key.labels, "pid");
        if (!label)
            continue;
        int64_t time =
            hmget(processes, label->number) + pp_profile_values(profile, i)[PP_VALUE_CPU];
        hmput(processes, label->number, time);
    }
    size_t count = hmlenu(processes);
    if (count > 1) {
        qsort(processes, count, sizeof *processes, by_time);
        fputc('\n', console->out);
        pp_console_print(console, PP_INK_FAINT, "   CPU time by process");
        fputc('\n', console->out);
        int64_t rest = cpu;
        size_t shown = MIN(count, MAIN_ROWS);
        while (count > MAIN_ROWS && shown > 1 && ratio(processes[shown - 1].value, cpu) < 0.01)
            shown--;
        for (size_t i = 0; i < shown; i++) {
            pp_console_share(console, PP_INK_PLAIN, processes[i].value, cpu);
            fprintf(console->out, "  pid %" PRId64 "\n", processes[i].key);
            rest -= processes[i].value;
        }
        if (count > MAIN_ROWS) {
            pp_console_share(console, PP_INK_PLAIN, rest, cpu);
            fputs("  the others\n", console->out);
        }
    }
    hmfree(processes);
}

static int64_t marker_time(const struct pp_profile *profile,
                           const struct pp_function_totals *totals, const char *marker)
{
    PP_EACH (row, totals->rows)
        if (!strcmp(pp_profile_text(profile, profile->functions[row->function].key.name), marker))
            return row->total;
    return 0;
}

/* Notes stand together, after one blank line. */
#define NOTE(console, count, ...)                                                                  \
    do {                                                                                           \
        if (!(*(count))++)                                                                         \
            fputc('\n', (console)->out);                                                           \
        pp_console_paragraph(console, PP_INK_WARNING, "Note:", __VA_ARGS__);                       \
    } while (0)

static void note_losses(const struct pp_console *console, int *notes,
                        const struct pp_profile *profile, const struct pp_function_totals *cpu,
                        const struct pp_function_totals *wall)
{
    int64_t lost_cpu = marker_time(profile, cpu, PP_MARKER_UNREADABLE);
    int64_t lost_wall = marker_time(profile, wall, PP_MARKER_UNREADABLE);
    int64_t unsampled = marker_time(profile, cpu, PP_MARKER_UNSAMPLED);
    if (lost_cpu || lost_wall)
        NOTE(console, notes, "%s of CPU time (%.1f%%) and %s of wall time (%.1f%%) are %s.",
             pp_time_text(lost_cpu).text, 100 * ratio(lost_cpu, cpu->sum),
             pp_time_text(lost_wall).text, 100 * ratio(lost_wall, wall->sum), PP_MARKER_UNREADABLE);
    if (unsampled) {
        bool notable = ratio(unsampled, cpu->sum) > NOTABLE_SHARE &&
                       ratio(unsampled, profile->duration) >= NEGLIGIBLE_CORES;
        NOTE(console, notes, "%s of CPU time (%.1f%%) fell between samples and is %s.%s",
             pp_time_text(unsampled).text, 100 * ratio(unsampled, cpu->sum), PP_MARKER_UNSAMPLED,
             notable ? " A longer recording or a higher --rate places more of it." : "");
    }
}

static void note_quality(const struct pp_console *console, int *notes,
                         const struct pp_quality *quality)
{
    bool telling = quality->busy_ticks >= FEWEST_TELLING_TICKS;
    double late = ratio(quality->late_ticks, quality->busy_ticks);
    double unreachable = ratio(quality->unreachable_ticks, quality->busy_ticks);
    if (telling && late > NOTABLE_SHARE)
        NOTE(console, notes,
             "%" PRId64 " of %" PRId64 " samples of running code came late, as pyprof waited for "
             "a core. The CPU total is right, but the functions' shares may be biased. %s",
             quality->late_ticks, quality->busy_ticks,
             quality->real_time
                 ? "Even real-time priority did not help; record when the host is less busy."
                 : "Give pyprof CAP_SYS_NICE or a larger CPU request, and run it without nice.");
    if (unreachable >= 0.01)
        NOTE(console, notes,
             "%" PRId64 " of %" PRId64 " samples of running code lost frames, as the thread was on "
             "a core that pyprof could not reach. Let pyprof run on the target's cores, or "
             "use --pause.",
             quality->unreachable_ticks, quality->busy_ticks);
    if (quality->states_withheld)
        NOTE(console, notes,
             "The kernel does not show what another user's threads wait for, so a wait for the GIL "
             "has the state \"unknown\". Give pyprof CAP_DAC_READ_SEARCH or, in a container, "
             "CAP_DAC_OVERRIDE; or run it as that user.");
    if (pp_quality_stop_refusal(quality))
        NOTE(console, notes, "%s", pp_quality_stop_refusal(quality));
    if (quality->failed_calls)
        NOTE(console, notes,
             "%" PRId64 " of %" PRId64 " stops made a system call of the target fail with EINTR. "
             "Python retries such a call, but a C extension may not.",
             quality->failed_calls, quality->stops);
    if (*quality->left_out) {
        PP_AUTO(pp_drop_memory) char *reason = pp_text_scrub(quality->left_out);
        NOTE(console, notes, "Not every process is in the profile: %s", reason);
    }
    if (quality->rate_lowered)
        NOTE(console, notes,
             "The rate was lowered to keep the cost to the target small. The times are still "
             "right, but rest on fewer samples.");
    if (quality->too_many_tasks)
        NOTE(console, notes,
             "A process has more asyncio tasks than pyprof follows, so some are missing.");
    if (quality->coarse_cpu_clock && quality->busy_ticks)
        NOTE(console, notes,
             "This kernel counts a thread's CPU time in steps of 10 ms, so small figures are "
             "rough. A longer recording evens that out.");
}

void pp_summary_print_quality(const struct pp_console *console, const struct pp_quality *quality)
{
    int notes = 1; /* No blank line before them. */
    note_quality(console, &notes, quality);
}

static void note_throttling(const struct pp_console *console, int *notes,
                            const struct pp_summary *summary)
{
    if (summary->target_throttled)
        NOTE(console, notes,
             "A CPU limit throttled the target's cgroup for %s, added up over cores. Its threads "
             "could not run meanwhile. Raise or remove the limit.",
             pp_time_text(summary->target_throttled).text);
    if (summary->own_throttled)
        NOTE(console, notes,
             "A CPU limit throttled pyprof's own cgroup for %s, and it could not sample meanwhile. "
             "Give pyprof a CPU request, but no limit.",
             pp_time_text(summary->own_throttled).text);
}

/* Quoted, if need be, so that the command can be pasted into a shell. */
static void print_argument(FILE *out, const char *path)
{
    bool plain = true;
    for (const char *c = path; *c; c++)
        plain &= isalnum((unsigned char)*c) || strchr("/._-+,:@%", *c);
    fprintf(out, "%s%s", plain ? "" : "'", *path == '-' ? "./" : "");
    for (const char *c = path; *c; c++) {
        if (*c == '\'')
            fputs("'\\''", out);
        else
            fputc(*c, out);
    }
    fputs(plain ? "" : "'", out);
}

static void print_file(const struct pp_console *console, const struct pp_summary *summary)
{
    PP_AUTO(pp_drop_memory) char *path = pp_text_scrub(summary->path);
    fputs("\nWrote ", console->out);
    pp_console_print(console, PP_INK_STRONG, "%s", path);
    PP_AUTO(pp_drop_memory) char *html = summary->page ? pp_text_scrub(summary->page) : NULL;
    if (html) {
        fputs(" and ", console->out);
        pp_console_print(console, PP_INK_STRONG, "%s", html);
    }
    fprintf(console->out, "\nView it with: %s ", summary->viewer);
    print_argument(console->out, html ? html : path);
    fputc('\n', console->out);
    if (summary->is_pprof && !html)
        fputs("For a flame graph in your browser, add: -o NAME.html\n", console->out);
}

void pp_summary_print(const struct pp_console *console, const struct pp_summary *summary)
{
    const struct pp_profile *profile = summary->profile;
    PP_AUTO(pp_function_totals_drop)
    struct pp_function_totals cpu = pp_function_totals(profile, PP_VALUE_CPU);
    PP_AUTO(pp_function_totals_drop)
    struct pp_function_totals wall = pp_function_totals(profile, PP_VALUE_WALL);
    double cores = ratio(cpu.sum, profile->duration);
    bool starved = cores < IDLE_CORES &&
                   ratio(time_in_state(profile, "runnable"), profile->duration) >= STARVED_CORES;
    bool idle = cores < IDLE_CORES && !starved;

    print_heading(console, summary, cpu.sum,
                  starved ? ", mostly waiting for a core"
                  : idle  ? ", mostly idle"
                          : "");
    if (idle || cores < NEGLIGIBLE_CORES)
        pp_function_table_print(console, profile, PP_VALUE_WALL, &wall, MAIN_ROWS);
    if (cores >= NEGLIGIBLE_CORES)
        pp_function_table_print(console, profile, PP_VALUE_CPU, &cpu, idle ? SIDE_ROWS : MAIN_ROWS);
    if (cores >= NEGLIGIBLE_CORES)
        print_processes(console, profile, cpu.sum);
    print_states(console, profile, wall.sum, idle || starved);
    pp_interpreter_summary_print(console, profile);
    pp_task_summary_print(console, profile);

    int notes = 0;
    if (!hmlen(profile->samples))
        NOTE(console, &notes, "The recording ended before its first sample. Record for longer.");
    note_throttling(console, &notes, summary);
    note_losses(console, &notes, profile, &cpu, &wall);
    note_quality(console, &notes, &summary->quality);
    if (summary->path)
        print_file(console, summary);
}
