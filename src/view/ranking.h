/* Self and total values by function or by line, in two columns: a profile and its base, or CPU and
 * wall time. Profiles are matched by names, so each column can be fed any number of them. */
#pragma once

#include "profile/profile.h"

enum { PP_RANKING_COLUMNS = 2 };

struct pp_rank {
    const char *name, *file;
    int line; /* Ranked by function, its first line; 0 if unknown. */
    double self[PP_RANKING_COLUMNS], total[PP_RANKING_COLUMNS];
    double weight; /* Set by pp_ranking_sort. */
};

struct pp_ranking {
    bool by_line;
    bool across_versions; /* Functions that differ only in their first line are one. */
    double sums[PP_RANKING_COLUMNS];
    struct pp_profile *keys; /* A location for each row. */
    struct pp_rank *rows;
};

void pp_ranking_add(struct pp_ranking *ranking, size_t column, const struct pp_profile *profile,
                    size_t type, double scale);

void pp_ranking_clear(struct pp_ranking *ranking, size_t column);

/* The first column less the second; 0 where only the rounding of a scale parts them. */
double pp_ranking_difference(const double *columns);

enum pp_ranking_order { PP_BY_FIRST, PP_BY_SECOND, PP_BY_DIFFERENCE };

/* The rows that are not 0 in the columns concerned, largest first, as an stb_ds array that the
 * caller frees. Their names last as long as the ranking. */
struct pp_rank *pp_ranking_sort(const struct pp_ranking *ranking, enum pp_ranking_order order,
                                bool by_total);

/* Empties it, and keeps its settings. Also for PP_AUTO. */
void pp_ranking_drop(struct pp_ranking *ranking);
