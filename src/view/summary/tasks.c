#include "view/summary/tasks.h"

#include <sys/param.h>

#include "base/containers.h"
#include "base/quantity.h"
#include "base/text.h"
#include "view/summary/function_table.h"

enum { ROWS = 6, NAME_COLUMNS = 22, PLACE_COLUMNS = 18, DOING_COLUMNS = 18 };

/* A line of the user's own code, and what tasks do there: a function that they wait in, or a state.
 */
struct row {
    struct row_key {
        pp_id location, doing;
        uint32_t other_tasks;
    } key;
    int64_t value;
};

/* For each stack, whether a waiting task's goes on from it: that of a task that it waits for. */
static bool *find_continued(const struct pp_profile *profile, int type)
{
    bool *continued = pp_alloc(hmlenu(profile->stacks));
    for (size_t i = 0; i < hmlenu(profile->samples); i++)
        if (pp_profile_values(profile, i)[type] > 0 &&
            !strcmp(pp_sample_label(profile, i, "state"), "blocked"))
            continued[profile->stacks[profile->samples[i].key.stack].key.callers] = true;
    for (size_t id = hmlenu(profile->stacks); --id;)
        continued[profile->stacks[id].key.callers] |= continued[id];
    return continued;
}

static struct row_key key_of(const struct pp_profile *profile, struct pp_sample sample,
                             const pp_id *own, const bool *continued)
{
    pp_id leaf = profile->stacks[sample.stack].key.location;
    pp_id name = pp_function_at(profile, leaf)->name;
    if (!strcmp(pp_profile_text(profile, name), PP_MARKER_UNREADABLE))
        return (struct row_key){.location = leaf};
    struct row_key key = {.location = own[sample.stack] ? own[sample.stack] : leaf};
    const struct pp_label *state = pp_profile_find_label(profile, sample.labels, "state");
    if (state && strcmp(pp_profile_text(profile, state->text), "blocked") != 0)
        key.doing = state->text;
    else if (continued[sample.stack])
        key.other_tasks = true;
    else if (key.location != leaf)
        key.doing = name;
    return key;
}

static int longest_first(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return (a->value < b->value) - (a->value > b->value);
}

static void print_cell(const struct pp_console *console, enum pp_ink ink, const char *text,
                       int columns, bool last)
{
    PP_AUTO(pp_drop_memory) char *fitted = pp_text_fit(text, (size_t)columns);
    pp_console_print(console, ink, "  %s%*s", fitted,
                     last ? 0 : columns - (int)pp_text_width(fitted), "");
}

static void print_row(const struct pp_console *console, const struct pp_profile *profile,
                      const struct row *row, int64_t sum)
{
    const struct pp_function *function = pp_function_at(profile, row->key.location);
    const char *path = pp_profile_text(profile, function->file);
    const char *doing =
        row->key.other_tasks ? "(other tasks)" : pp_profile_text(profile, row->key.doing);
    pp_console_share(console, PP_INK_PLAIN, row->value, sum);
    print_cell(console, PP_INK_STRONG, pp_profile_text(profile, function->name), NAME_COLUMNS,
               !*path);
    if (*path) {
        PP_AUTO(pp_drop_memory)
        char *place =
            pp_place_text(path, profile->locations[row->key.location].key.line, PLACE_COLUMNS);
        print_cell(console, PP_INK_FAINT, place, PLACE_COLUMNS, !*doing);
    }
    if (*path && *doing)
        print_cell(console, PP_INK_PLAIN,
                   !strcmp(doing, "running")    ? "(running)"
                   : !strcmp(doing, "runnable") ? "(its turn)"
                                                : doing,
                   DOING_COLUMNS, true);
    fputc('\n', console->out);
}

void pp_task_summary_print(const struct pp_console *console, const struct pp_profile *profile)
{
    int type = pp_profile_find_type(profile, "task");
    if (type < 0)
        return;
    PP_AUTO(pp_drop_memory) pp_id *own = pp_own_locations(profile);
    PP_AUTO(pp_drop_memory) bool *continued = find_continued(profile, type);
    struct row *rows = NULL;
    int64_t sum = 0;
    for (size_t i = 0; i < hmlenu(profile->samples); i++) {
        int64_t time = pp_profile_values(profile, i)[type];
        if (time <= 0)
            continue;
        struct row_key key = key_of(profile, profile->samples[i].key, own, continued);
        sum = pp_saturating_add(sum, time);
        time = pp_saturating_add(hmget(rows, key), time);
        hmput(rows, key, time);
    }
    if (!sum) {
        fputs("\nNo asyncio task was seen.\n", console->out);
        return;
    }
    fputc('\n', console->out);
    pp_console_print(console, PP_INK_STRONG, "%s of task time", pp_time_text(sum).text);
    fprintf(console->out, ": %.1f asyncio tasks on average\n",
            (double)sum / (double)MAX(profile->duration, 1));
    pp_console_print(console, PP_INK_FAINT, "%16s  %-*s  %-*s  Waiting for", "Task time",
                     NAME_COLUMNS, "Function", PLACE_COLUMNS, "Line");
    fputc('\n', console->out);
    qsort(rows, hmlenu(rows), sizeof *rows, longest_first);
    for (ptrdiff_t i = 0; i < MIN(hmlen(rows), ROWS); i++)
        print_row(console, profile, &rows[i], sum);
    hmfree(rows);
}
