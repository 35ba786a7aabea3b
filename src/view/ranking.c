#include "view/ranking.h"

#include <math.h>

#include "base/containers.h"
#include "profile/merge.h"
#include "view/function_totals.h"

static pp_id find_row(struct pp_ranking *ranking, pp_id key_function, int line, int start_line)
{
    struct pp_profile *keys = ranking->keys;
    struct pp_location key = {.function = key_function, .line = ranking->by_line ? line : 0};
    pp_id row = pp_profile_location(keys, key);
    if (row == arrlenu(ranking->rows)) {
        struct pp_function names = keys->functions[key_function].key;
        struct pp_rank rank = {pp_profile_text(keys, names.name), pp_profile_text(keys, names.file),
                               .line = ranking->by_line ? line : start_line};
        arrput(ranking->rows, rank);
    }
    return row;
}

void pp_ranking_add(struct pp_ranking *ranking, size_t column, const struct pp_profile *profile,
                    size_t type, double scale)
{
    if (!ranking->keys) {
        ranking->keys = pp_profile_new();
        arrput(ranking->rows, ((struct pp_rank){.name = "", .file = ""}));
    }
    /* Not every string: the names of threads and tasks have no end. */
    PP_AUTO(pp_copier_drop) struct pp_copier copier = pp_copier_of(ranking->keys, profile);
    PP_AUTO(pp_drop_memory) pp_id *keys = pp_alloc(hmlenu(profile->functions) * sizeof *keys);
    for (pp_id id = 1; id < hmlenu(profile->functions); id++) {
        struct pp_function function = profile->functions[id].key;
        function.name = pp_copy_string(&copier, function.name);
        function.file = pp_copy_string(&copier, function.file);
        function.start_line = ranking->across_versions ? 0 : function.start_line;
        keys[id] = pp_profile_intern_function(ranking->keys, function);
    }
    PP_AUTO(pp_drop_memory) pp_id *rows = pp_alloc(hmlenu(profile->locations) * sizeof *rows);
    for (pp_id id = 1; id < hmlenu(profile->locations); id++) {
        struct pp_location location = profile->locations[id].key;
        rows[id] = find_row(ranking, keys[location.function], location.line,
                            profile->functions[location.function].key.start_line);
    }
    PP_AUTO(pp_function_totals_drop)
    struct pp_function_totals totals = pp_group_totals(profile, type, rows, arrlenu(ranking->rows));
    ranking->sums[column] += scale * (double)totals.sum;
    PP_EACH (total, totals.rows) {
        ranking->rows[total->function].self[column] += scale * (double)total->self;
        ranking->rows[total->function].total[column] += scale * (double)total->total;
    }
}

void pp_ranking_clear(struct pp_ranking *ranking, size_t column)
{
    ranking->sums[column] = 0;
    PP_EACH (row, ranking->rows)
        row->self[column] = row->total[column] = 0;
}

double pp_ranking_difference(const double *columns)
{
    double difference = columns[0] - columns[1];
    return fabs(difference) > 1e-12 * fabs(columns[0]) ? difference : 0;
}

static double weigh(const double *columns, enum pp_ranking_order order)
{
    if (order != PP_BY_DIFFERENCE)
        return fabs(columns[order]);
    return fabs(pp_ranking_difference(columns));
}

static int heavier_first(const void *left, const void *right, void *order)
{
    const struct pp_rank *a = left, *b = right;
    double lead = a->weight - b->weight;
    if (lead == 0)
        lead = weigh(a->total, *(enum pp_ranking_order *)order) -
               weigh(b->total, *(enum pp_ranking_order *)order);
    if (lead != 0)
        return lead > 0 ? -1 : 1;
    if (a->name != b->name)
        return strcmp(a->name, b->name);
    return a->file != b->file ? strcmp(a->file, b->file)
                              : (a->line > b->line) - (a->line < b->line);
}

struct pp_rank *pp_ranking_sort(const struct pp_ranking *ranking, enum pp_ranking_order order,
                                bool by_total)
{
    struct pp_rank *sorted = NULL;
    PP_EACH (row, ranking->rows)
        if (weigh(row->self, order) > 0 || weigh(row->total, order) > 0) {
            arrput(sorted, *row);
            arrlast(sorted).weight = weigh(by_total ? row->total : row->self, order);
        }
    if (sorted)
        qsort_r(sorted, arrlenu(sorted), sizeof *sorted, heavier_first, &order);
    return sorted;
}

void pp_ranking_drop(struct pp_ranking *ranking)
{
    pp_profile_free(ranking->keys);
    arrfree(ranking->rows);
    *ranking = (struct pp_ranking){.by_line = ranking->by_line,
                                   .across_versions = ranking->across_versions};
}
