#include "view/summary/interpreter.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/quantity.h"
#include "view/summary/function_table.h"

enum { HOLDER_ROWS = 4 };
static const double NOTABLE_SHARE = 0.01;

/* A mean over all processes would let an idle master hide a worker's saturated GIL. */
static void find_busiest_gil(const struct pp_profile *profile, struct pp_interpreter_times *times)
{
    struct pp_gil_use *uses = NULL;
    for (size_t i = 0; i < hmlenu(profile->samples); i++) {
        pp_id labels = profile->samples[i].key.labels;
        const struct pp_label *pid = pp_profile_find_label(profile, labels, "pid");
        const struct pp_label *tid = pp_profile_find_label(profile, labels, "tid");
        if (!pid)
            continue;
        struct pp_gil_use use = hmgets(uses, pid->number);
        int64_t wall = pp_profile_values(profile, i)[PP_VALUE_WALL];
        use.key = pid->number;
        use.lifetime += tid && tid->number == pid->number ? wall : 0;
        use.held += *pp_sample_label(profile, i, "gil") ? wall : 0;
        hmputs(uses, use);
        if (use.key == times->busiest.key || use.held > times->busiest.held)
            times->busiest = use;
    }
    /* Subinterpreters can each have a GIL. */
    times->busiest.lifetime = MAX(times->busiest.lifetime, times->busiest.held);
    times->several_processes = hmlen(uses) > 1;
    hmfree(uses);
}

struct pp_interpreter_times pp_interpreter_times(const struct pp_profile *profile)
{
    PP_AUTO(pp_drop_memory) bool *collecting = pp_alloc(hmlenu(profile->stacks));
    for (pp_id id = 1; id < hmlenu(profile->stacks); id++) {
        struct pp_stack stack = profile->stacks[id].key;
        pp_id name = pp_function_at(profile, stack.location)->name;
        collecting[id] =
            collecting[stack.callers] || !strncmp(pp_profile_text(profile, name), "[gc", 3);
    }
    struct pp_interpreter_times times = {0};
    for (size_t i = 0; i < hmlenu(profile->samples); i++) {
        const int64_t *values = pp_profile_values(profile, i);
        times.cpu += values[PP_VALUE_CPU];
        times.gc_cpu += collecting[profile->samples[i].key.stack] ? values[PP_VALUE_CPU] : 0;
        times.gil_wait +=
            !strcmp(pp_sample_label(profile, i, "state"), "gil") ? values[PP_VALUE_WALL] : 0;
    }
    find_busiest_gil(profile, &times);
    return times;
}

static void print_holders(const struct pp_console *console, const struct pp_profile *profile)
{
    PP_AUTO(pp_drop_memory)
    int64_t *values = pp_alloc(hmlenu(profile->samples) * profile->type_count * sizeof *values);
    struct pp_profile contended = *profile;
    contended.values = values;
    for (size_t i = 0; i < hmlenu(profile->samples); i++)
        if (!strcmp(pp_sample_label(profile, i, "gil"), "contended"))
            pp_profile_values(&contended, i)[PP_VALUE_WALL] =
                pp_profile_values(profile, i)[PP_VALUE_WALL];
    PP_AUTO(pp_function_totals_drop)
    struct pp_function_totals totals = pp_function_totals(&contended, PP_VALUE_WALL);
    if (totals.sum <= 0)
        return;
    fputs("These held the GIL while others waited:", console->out);
    pp_function_table_print(console, &contended, PP_VALUE_WALL, &totals, HOLDER_ROWS);
}

static bool is_notable(int64_t part, int64_t whole)
{
    return part > 0 && (double)part >= NOTABLE_SHARE * (double)whole;
}

void pp_interpreter_summary_print(const struct pp_console *console,
                                  const struct pp_profile *profile)
{
    struct pp_interpreter_times times = pp_interpreter_times(profile);
    bool collects = is_notable(times.gc_cpu, times.cpu);
    const struct pp_gil_use *gil = &times.busiest;
    bool holds = is_notable(gil->held, gil->lifetime);
    bool waits = gil->lifetime && is_notable(times.gil_wait, gil->lifetime);
    if (collects || holds || waits)
        fputc('\n', console->out);
    if (collects)
        fprintf(console->out, "Garbage collection took %s of CPU time (%.1f%%).\n",
                pp_time_text(times.gc_cpu).text, 100.0 * (double)times.gc_cpu / (double)times.cpu);
    if (!holds && !waits)
        return;
    fprintf(console->out, "The GIL was held for %s (%.1f%% of the time)",
            pp_time_text(gil->held).text, 100.0 * (double)gil->held / (double)gil->lifetime);
    if (times.several_processes)
        fprintf(console->out, " in process %" PRId64 ", the busiest", gil->key);
    if (times.gil_wait)
        fprintf(console->out, "; threads waited %s %s", pp_time_text(times.gil_wait).text,
                times.several_processes ? "in all" : "for it");
    fputs(".\n", console->out);
    if (waits)
        print_holders(console, profile);
}
