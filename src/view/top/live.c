#include "view/top/live.h"

#include <sys/param.h>

#include "base/containers.h"
#include "base/quantity.h"
#include "base/text.h"
#include "profile/merge.h"
#include "view/summary/interpreter.h"

enum { SUM, LATEST };
enum { NUMBER_COLUMNS = 41, LEAST_NAME_COLUMNS = 12, NAMED_THREADS = 3, THREAD_NAME_COLUMNS = 14 };
enum { MAX_LABEL_SETS = 20000 }; /* Then threads that come and go no longer make the sum grow. */

void pp_live_add(struct pp_live *live, struct pp_profile *window)
{
    static const char *const identities[] = {"pid", "tid", "thread", "task", NULL};
    if (!live->sum) {
        live->sum = pp_profile_new_like(window);
        live->sum->duration = 0;
    }
    if (hmlen(live->sum->labels) < MAX_LABEL_SETS)
        pp_profile_merge(live->sum, window);
    else
        pp_profile_merge_without(live->sum, window, identities);
    live->sum->duration += window->duration;
    if (!live->sum->program)
        live->sum->program = pp_profile_string(live->sum, pp_profile_text(window, window->program));
    pp_profile_free(live->latest);
    live->latest = window;

    /* Only the window is walked, so a refresh costs no more after an hour than at the start. */
    pp_ranking_add(&live->ranking, SUM, window, live->type, 1);
    pp_ranking_clear(&live->ranking, LATEST);
    pp_ranking_add(&live->ranking, LATEST, window, live->type, 1);
}

void pp_live_show(struct pp_live *live, size_t type, bool by_line)
{
    pp_ranking_drop(&live->ranking);
    live->type = type;
    live->ranking.by_line = by_line;
    if (live->sum) {
        pp_ranking_add(&live->ranking, SUM, live->sum, type, 1);
        pp_ranking_add(&live->ranking, LATEST, live->latest, type, 1);
    }
}

void pp_live_reset(struct pp_live *live)
{
    pp_profile_free(live->sum);
    pp_profile_free(live->latest);
    live->sum = live->latest = NULL;
    pp_ranking_drop(&live->ranking);
}

struct thread {
    int64_t key; /* Its id. */
    int64_t cpu;
    const char *name;
};

static int busier_first(const void *left, const void *right)
{
    const struct thread *a = left, *b = right;
    return (a->cpu < b->cpu) - (a->cpu > b->cpu);
}

/* Of Python's "Thread-3 (process_request_thread)", it is the start that tells threads apart. */
static char *short_thread_name(const char *name)
{
    const char *target = strstr(name, " (");
    bool cut = target && target > name && pp_text_width(name) > THREAD_NAME_COLUMNS;
    PP_AUTO(pp_drop_memory)
    char *start = cut ? pp_format("%.*s", (int)(target - name), name) : pp_strdup(name);
    return pp_text_fit(start, THREAD_NAME_COLUMNS);
}

static void print_threads(FILE *out, const struct pp_profile *window)
{
    struct thread *threads = NULL;
    for (size_t i = 0; i < hmlenu(window->samples); i++) {
        pp_id labels = window->samples[i].key.labels;
        const struct pp_label *tid = pp_profile_find_label(window, labels, "tid");
        const struct pp_label *name = pp_profile_find_label(window, labels, "thread");
        if (!tid)
            continue;
        struct thread thread = hmgets(threads, tid->number);
        thread.key = tid->number;
        thread.cpu += pp_profile_values(window, i)[PP_VALUE_CPU];
        thread.name = name ? pp_profile_text(window, name->text) : "[no name]";
        hmputs(threads, thread);
    }
    size_t count = hmlenu(threads);
    if (count)
        qsort(threads, count, sizeof *threads, busier_first);
    fprintf(out, "%zu thread%s", count, pp_plural(count));
    for (size_t i = 0; i < MIN(count, NAMED_THREADS) && threads[i].cpu; i++) {
        PP_AUTO(pp_drop_memory) char *name = short_thread_name(threads[i].name);
        fprintf(out, "%s%s %.0f%%", i ? ", " : "; busiest: ", name,
                pp_percent((double)threads[i].cpu, (double)window->duration));
    }
    fputc('\n', out);
    hmfree(threads);
}

static void print_heading(const struct pp_live *live, FILE *out, const char *title)
{
    const struct pp_profile *window = live->latest;
    struct pp_interpreter_times times = pp_interpreter_times(window);
    PP_AUTO(pp_drop_memory) char *scrubbed = pp_text_scrub(title);
    fprintf(out, "%s time by %s, over %s: %s\n",
            live->type == PP_VALUE_CPU    ? "CPU"
            : live->type == PP_VALUE_WALL ? "Wall"
                                          : "Task",
            live->ranking.by_line ? "line" : "function", pp_time_text(live->sum->duration).text,
            scrubbed);
    fprintf(out,
            "CPU %.0f%% of a core   GIL held %.0f%%, %.1f threads waiting   GC %.1f%% of CPU\n",
            pp_percent((double)times.cpu, (double)window->duration),
            pp_percent((double)times.busiest.held, (double)times.busiest.lifetime),
            pp_percent((double)times.gil_wait, (double)window->duration) / 100,
            pp_percent((double)times.gc_cpu, (double)times.cpu));
    print_threads(out, window);
    fputc('\n', out);
}

static void print_row(FILE *out, const struct pp_rank *row, const double *sums, int name_columns,
                      int place_columns)
{
    PP_AUTO(pp_drop_memory) char *name = pp_text_fit(row->name, name_columns);
    fprintf(out, "%5.1f%%%10s %5.1f%%%10s %5.1f%% %s", pp_percent(row->self[LATEST], sums[LATEST]),
            pp_time_text((int64_t)row->self[SUM]).text, pp_percent(row->self[SUM], sums[SUM]),
            pp_time_text((int64_t)row->total[SUM]).text, pp_percent(row->total[SUM], sums[SUM]),
            name);
    if (*row->file && place_columns >= LEAST_NAME_COLUMNS) {
        PP_AUTO(pp_drop_memory) char *fitted = pp_place_text(row->file, row->line, place_columns);
        fprintf(out, "%*s  %s", name_columns - (int)pp_text_width(name), "", fitted);
    }
    fputc('\n', out);
}

void pp_live_print(const struct pp_live *live, FILE *out, const char *title, int rows, int columns)
{
    if (!live->sum) {
        fputs("Sampling...\n", out);
        return;
    }
    print_heading(live, out, title);
    int room = MAX(columns - NUMBER_COLUMNS, LEAST_NAME_COLUMNS);
    int name_columns = room < 3 * LEAST_NAME_COLUMNS ? room : MIN(room * 3 / 5, 60);
    int place_columns = room - name_columns - 2;
    fprintf(out, "%6s%17s%17s %-*s  %s\n", live->order == PP_LIVE_NOW ? "*Now" : "Now",
            live->order == PP_LIVE_SELF ? "*Self" : "Self",
            live->order == PP_LIVE_TOTAL ? "*Total" : "Total", name_columns, "Function",
            place_columns < LEAST_NAME_COLUMNS ? ""
            : live->ranking.by_line            ? "Line"
                                               : "File");
    PP_AUTO(pp_drop_array)
    struct pp_rank *sorted =
        pp_ranking_sort(&live->ranking, live->order == PP_LIVE_NOW ? PP_BY_SECOND : PP_BY_FIRST,
                        live->order == PP_LIVE_TOTAL);
    for (int i = 0; i < MIN(rows, arrlen(sorted)); i++)
        print_row(out, &sorted[i], live->ranking.sums, name_columns, place_columns);
    if (!sorted && live->type == PP_VALUE_CPU)
        fputs("No CPU time. Wall time shows where the program waits.\n", out);
}
