#include "view/report_table.h"

#include <math.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/quantity.h"
#include "base/text.h"
#include "view/amount.h"
#include "view/ranking.h"

enum { PROFILE, BASE };
enum { LEAST_AMOUNT_COLUMNS = 10 };
enum { MOST_NAME_COLUMNS = 44 }; /* A longer name is whole, and pushes its own place aside. */

struct table {
    const struct pp_console *console;
    const char *unit;
    struct pp_ranking ranking;
    int width; /* Of an amount. */
};

static struct pp_short_text amount(const struct table *table, double value)
{
    return pp_amount_text(value, table->unit);
}

static struct pp_short_text change(const struct table *table, const double *columns)
{
    struct pp_short_text result;
    double difference = pp_ranking_difference(columns);
    snprintf(result.text, sizeof result.text, "%s%.30s", difference > 0 ? "+" : "",
             amount(table, difference).text);
    return result;
}

static struct pp_short_text relative_change(const double *columns)
{
    struct pp_short_text result;
    if (columns[BASE] == 0)
        return columns[PROFILE] == 0 ? (struct pp_short_text){""} : (struct pp_short_text){"new"};
    snprintf(result.text, sizeof result.text, "%+.1f%%",
             100 * pp_ranking_difference(columns) / fabs(columns[BASE]));
    return result;
}

static void print_heading(const struct table *table, const struct pp_view *view,
                          const struct pp_table_options *options)
{
    FILE *out = table->console->out;
    const double *sums = table->ranking.sums;
    double count = (double)options->averaged, unfiltered = (double)options->unfiltered / count;
    int64_t duration = view->profile->duration / (int64_t)options->averaged;
    PP_AUTO(pp_drop_memory) char *title = pp_text_scrub(view->title);
    PP_AUTO(pp_drop_memory)
    char *type = pp_text_scrub(pp_profile_type_name(view->profile, view->type));
    PP_AUTO(pp_drop_memory) char *unit = pp_text_scrub(table->unit);
    bool is_time = !strcmp(unit, "nanoseconds");
    bool unit_is_plain =
        is_time || !*unit || !strcasecmp(unit, "bytes") || !strcasecmp(unit, "count");

    pp_console_print(table->console, PP_INK_STRONG, "%s", title);
    fprintf(out, "\n%s: %s%s%s", type, amount(table, sums[PROFILE]).text, unit_is_plain ? "" : " ",
            unit_is_plain ? "" : unit);
    if (duration)
        fprintf(out, " in %s", pp_time_text(duration).text);
    if (duration && is_time && !strcasecmp(type, "cpu"))
        fprintf(out, " (%.2f cores)", sums[PROFILE] / (double)duration);
    if (options->unfiltered != pp_profile_total(view->profile, view->type))
        fprintf(out, "; the filters keep %.1f%% of %s", pp_percent(sums[PROFILE], unfiltered),
                amount(table, unfiltered).text);
    if (view->base) {
        fprintf(out, "\nbase: %s", amount(table, sums[BASE]).text);
        if (duration && view->base->duration)
            fprintf(out, ", scaled from %s to %s", pp_time_text(view->base->duration).text,
                    pp_time_text(duration).text);
        else
            fputs(", not corrected for duration, which a file does not state", out);
        fprintf(out, "\nchange: %s %s", change(table, sums).text, relative_change(sums).text);
    }
    fputs("\n\n", out);
}

static void print_values(const struct table *table, const struct pp_rank *row, bool compared)
{
    const struct pp_console *console = table->console;
    double sum = table->ranking.sums[PROFILE];
    if (compared) {
        pp_console_print(console,
                         pp_ranking_difference(row->self) > 0 ? PP_INK_WARNING : PP_INK_PLAIN,
                         "%*s %8s", table->width + 1, change(table, row->self).text,
                         relative_change(row->self).text);
        pp_console_print(console, PP_INK_FAINT, " %*s %*s %*s", table->width,
                         amount(table, row->self[BASE]).text, table->width,
                         amount(table, row->self[PROFILE]).text, table->width + 2,
                         change(table, row->total).text);
        return;
    }
    fprintf(console->out, "%*s %5.1f%%", table->width, amount(table, row->self[PROFILE]).text,
            pp_percent(row->self[PROFILE], sum));
    pp_console_print(console, PP_INK_FAINT, " %*s %5.1f%%", table->width,
                     amount(table, row->total[PROFILE]).text, pp_percent(row->total[PROFILE], sum));
}

static void print_rows(const struct table *table, const struct pp_rank *rows, size_t count,
                       bool compared)
{
    const struct pp_console *console = table->console;
    int columns = strlen("Function"), width = table->width;
    for (size_t i = 0; i < count; i++) {
        PP_AUTO(pp_drop_memory) char *name = pp_text_fit(rows[i].name, MOST_NAME_COLUMNS);
        columns = MAX(columns, (int)pp_text_width(name));
    }
    if (compared)
        pp_console_print(console, PP_INK_FAINT, "%*s %*s %*s %*s", width + 10, "Self change", width,
                         "Base", width, "Now", width + 2, "Total change");
    else
        pp_console_print(console, PP_INK_FAINT, "%*s %*s", width + 7, "Self", width + 7, "Total");
    pp_console_print(console, PP_INK_FAINT, "  %-*s  %s", columns, "Function",
                     table->ranking.by_line ? "Line" : "File");
    fputc('\n', console->out);
    for (const struct pp_rank *row = rows; row < rows + count; row++) {
        PP_AUTO(pp_drop_memory) char *name = pp_text_scrub(row->name);
        PP_AUTO(pp_drop_memory) char *file = pp_text_scrub(row->file);
        int padding = columns - (int)pp_text_width(name);
        print_values(table, row, compared);
        pp_console_print(console, PP_INK_STRONG, "  %s", name);
        if (*file)
            pp_console_print(console, PP_INK_FAINT, "%*s  %s", MAX(padding, 0), "", file);
        if (*file && row->line)
            pp_console_print(console, PP_INK_FAINT, ":%d", row->line);
        fputc('\n', console->out);
    }
}

void pp_report_table_print(const struct pp_console *console, const struct pp_view *view,
                           const struct pp_table_options *options)
{
    struct table table = {console,
                          pp_profile_unit(view->profile, view->type),
                          {.by_line = options->by_line, .across_versions = view->base},
                          .width = LEAST_AMOUNT_COLUMNS};
    double share = 1 / (double)options->averaged;
    pp_ranking_add(&table.ranking, PROFILE, view->profile, view->type, share);
    if (view->base)
        pp_ranking_add(&table.ranking, BASE, view->base, view->type, share * view->base_scale);
    PP_AUTO(pp_drop_array)
    struct pp_rank *rows = pp_ranking_sort(
        &table.ranking, view->base ? PP_BY_DIFFERENCE : PP_BY_FIRST, options->by_total);
    size_t count = options->rows ? MIN(options->rows, arrlenu(rows)) : arrlenu(rows);
    for (size_t i = 0; i < count * PP_RANKING_COLUMNS; i++) {
        double total = rows[i / PP_RANKING_COLUMNS].total[i % PP_RANKING_COLUMNS];
        table.width = MAX(table.width, (int)strlen(amount(&table, total).text));
    }

    print_heading(&table, view, options);
    if (rows)
        print_rows(&table, rows, count, view->base);
    else if (table.ranking.sums[PROFILE] != 0)
        fputs("Nothing changed.\n", console->out);
    else if (options->unfiltered && !hmlen(view->profile->samples))
        fputs("No sample passes the filters.\n", console->out);
    else
        fprintf(console->out, "%s nothing of this type; --type chooses another, such as wall.\n",
                options->unfiltered ? "What passes the filters has" : "There is");
    if (count < arrlenu(rows))
        fprintf(console->out, "\n%zu more; --rows 0 shows all.\n", arrlenu(rows) - count);
    pp_ranking_drop(&table.ranking);
}
