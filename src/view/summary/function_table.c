#include "view/summary/function_table.h"

#include <sys/param.h>

#include "base/containers.h"
#include "base/quantity.h"
#include "base/text.h"
#include "view/frame_kind.h"

enum {
    TIME_COLUMNS = 16, /* "  12.5 ms  42.0%" */
    GAP = 2,
    TEXT_COLUMNS = PP_CONSOLE_COLUMNS - 2 * TIME_COLUMNS - 2 * GAP, /* A name and a place. */
    LEAST_PLACE_COLUMNS = 16,
};

/* A function, or below it the call from the user's own code that led there most. */
struct line {
    pp_id location;
    int64_t self, total;
    bool is_caller;
};

pp_id *pp_own_locations(const struct pp_profile *profile)
{
    PP_AUTO(pp_drop_memory) bool *is_own = pp_alloc(hmlenu(profile->locations));
    for (pp_id id = 1; id < hmlenu(profile->locations); id++)
        is_own[id] = pp_frame_kind(profile, id) == PP_FRAME_OWN;
    pp_id *own = pp_alloc(hmlenu(profile->stacks) * sizeof *own);
    for (pp_id id = 1; id < hmlenu(profile->stacks); id++) {
        struct pp_stack stack = profile->stacks[id].key;
        own[id] = is_own[stack.location] ? stack.location : own[stack.callers];
    }
    return own;
}

/* "Condition.wait" alone does not tell anyone what their program waits for. */
static struct line find_main_caller(const struct pp_profile *profile, size_t type, pp_id function,
                                    const pp_id *own)
{
    PP_AUTO(pp_drop_memory) int64_t *times = pp_alloc(hmlenu(profile->locations) * sizeof *times);
    struct line caller = {.is_caller = true};
    for (size_t i = 0; i < hmlenu(profile->samples); i++) {
        pp_id stack = profile->samples[i].key.stack, location = own[stack];
        pp_id leaf = profile->stacks[stack].key.location;
        if (!location || location == leaf || profile->locations[leaf].key.function != function)
            continue;
        times[location] = pp_saturating_add(times[location], pp_profile_values(profile, i)[type]);
        if (times[location] > caller.self) {
            caller.location = location;
            caller.self = times[location];
        }
    }
    return caller;
}

static struct line *choose_lines(const struct pp_profile *profile, size_t type,
                                 const struct pp_function_totals *totals, size_t most_rows)
{
    PP_AUTO(pp_drop_memory) pp_id *own = pp_own_locations(profile);
    struct line *lines = NULL;
    for (size_t i = 0; i < MIN(most_rows, arrlenu(totals->rows)); i++) {
        const struct pp_function_total *row = &totals->rows[i];
        /* A flat profile still shows its first few. */
        if (row->self <= 0 || (row->self < totals->sum / 100 && row->self < totals->rows->self / 2))
            break;
        struct line line = {row->hottest, row->self, row->total, .is_caller = false};
        arrput(lines, line);
        struct line caller = find_main_caller(profile, type, row->function, own);
        if (caller.self > totals->sum / 20)
            arrput(lines, caller);
    }
    return lines;
}

static char *name_of(const struct pp_profile *profile, const struct line *line, size_t columns)
{
    const char *prefix = line->is_caller ? "  from " : "";
    const char *name = pp_profile_text(profile, pp_function_at(profile, line->location)->name);
    PP_AUTO(pp_drop_memory) char *fitted = pp_text_fit(name, columns - strlen(prefix));
    return pp_format("%s%s", prefix, fitted);
}

static char *place_of(const struct pp_profile *profile, const struct line *line, size_t columns)
{
    const char *path = pp_profile_text(profile, pp_function_at(profile, line->location)->file);
    int number = profile->locations[line->location].key.line;
    return pp_place_text(path, number, columns);
}

static size_t width_and_free(char *text)
{
    size_t width = pp_text_width(text);
    free(text);
    return width;
}

/* As wide as the longest name, unless that would crowd out the places. */
static size_t choose_name_columns(const struct pp_profile *profile, const struct line *lines)
{
    size_t names = strlen("Function"), places = 0;
    PP_EACH (line, lines) {
        size_t name = width_and_free(name_of(profile, line, TEXT_COLUMNS));
        size_t place = width_and_free(place_of(profile, line, LEAST_PLACE_COLUMNS));
        names = MAX(names, name);
        places = MAX(places, place);
    }
    return MIN(names, TEXT_COLUMNS - MAX(places, strlen("Line")));
}

void pp_function_table_print(const struct pp_console *console, const struct pp_profile *profile,
                             size_t type, const struct pp_function_totals *totals, size_t most_rows)
{
    PP_AUTO(pp_drop_array) struct line *lines = choose_lines(profile, type, totals, most_rows);
    if (!lines || totals->sum <= 0)
        return;
    int name_columns = choose_name_columns(profile, lines);
    const char *kind = pp_profile_text(profile, profile->types[type].name);
    PP_AUTO(pp_drop_memory) char *scrubbed = pp_text_fit(kind, TIME_COLUMNS / 2);
    PP_AUTO(pp_drop_memory)
    char *heading = pp_format("Own %s time", strcmp(kind, "cpu") ? scrubbed : "CPU");
    fputc('\n', console->out);
    pp_console_print(console, PP_INK_FAINT, "%*s%*s%*s%-*sLine", TIME_COLUMNS, heading,
                     TIME_COLUMNS, "With callees", GAP, "", name_columns + GAP, "Function");
    fputc('\n', console->out);

    PP_EACH (line, lines) {
        PP_AUTO(pp_drop_memory) char *name = name_of(profile, line, name_columns);
        PP_AUTO(pp_drop_memory) char *place = place_of(profile, line, TEXT_COLUMNS - name_columns);
        if (line->is_caller) {
            PP_AUTO(pp_drop_memory)
            char *part = pp_format("%s of it", pp_time_text(line->self).text);
            pp_console_print(console, PP_INK_FAINT, "%*s", 2 * TIME_COLUMNS, part);
        } else {
            pp_console_share(console, PP_INK_PLAIN, line->self, totals->sum);
            pp_console_share(console, PP_INK_FAINT, line->total, totals->sum);
        }
        pp_console_print(console, line->is_caller ? PP_INK_PLAIN : PP_INK_STRONG, "%*s%s", GAP, "",
                         name);
        if (*place)
            pp_console_print(console, PP_INK_FAINT, "%*s%s",
                             name_columns - (int)pp_text_width(name) + GAP, "", place);
        fputc('\n', console->out);
    }
}
