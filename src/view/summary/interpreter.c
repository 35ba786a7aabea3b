#include "view/summary/interpreter.h"

#include <sys/param.h>

#include "base/containers.h"
#include "base/quantity.h"
#include "view/summary/function_table.h"

enum { HOLDER_ROWS = 4 };
static const double NOTABLE_SHARE = 0.01;

static bool is_main_thread(const struct pp_profile *profile, size_t sample)
{
    pp_id labels = profile->samples[sample].key.labels;
    const struct pp_label *pid = pp_profile_find_label(profile, labels, "pid");
    const struct pp_label *tid = pp_profile_find_label(profile, labels, "tid");
    return pid && tid && pid->number == tid->number;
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
        times.lifetime += is_main_thread(profile, i) ? values[PP_VALUE_WALL] : 0;
        times.gil_held += *pp_sample_label(profile, i, "gil") ? values[PP_VALUE_WALL] : 0;
        times.gil_wait +=
            !strcmp(pp_sample_label(profile, i, "state"), "gil") ? values[PP_VALUE_WALL] : 0;
    }
    /* Subinterpreters can each have a GIL. */
    times.lifetime = MAX(times.lifetime, times.gil_held);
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
    bool holds = is_notable(times.gil_held, times.lifetime);
    bool waits = times.lifetime && is_notable(times.gil_wait, times.lifetime);
    if (collects || holds || waits)
        fputc('\n', console->out);
    if (collects)
        fprintf(console->out, "Garbage collection took %s of CPU time (%.1f%%).\n",
                pp_time_text(times.gc_cpu).text, 100.0 * (double)times.gc_cpu / (double)times.cpu);
    if (!holds && !waits)
        return;
    fprintf(console->out, "The GIL was held for %s (%.1f%% of the time)",
            pp_time_text(times.gil_held).text,
            100.0 * (double)times.gil_held / (double)times.lifetime);
    if (times.gil_wait)
        fprintf(console->out, "; threads waited %s for it", pp_time_text(times.gil_wait).text);
    fputs(".\n", console->out);
    if (waits)
        print_holders(console, profile);
}
