/* What `top` knows and shows: windows of a recording, added up as they arrive. */
#pragma once

#include <stdio.h>

#include "view/ranking.h"

enum pp_live_order { PP_LIVE_SELF, PP_LIVE_TOTAL, PP_LIVE_NOW, PP_LIVE_ORDERS };

/* The lines before the table's rows; the last of them names its columns. */
enum { PP_LIVE_HEADING_LINES = 5 };

struct pp_live {
    size_t type;
    enum pp_live_order order;
    struct pp_profile *sum; /* Since the start or the last reset. NULL before the first window. */
    struct pp_profile *latest; /* The last window. */
    struct pp_ranking ranking; /* Of those two. */
};

/* Takes over `window`, which has the value types of a recording. */
void pp_live_add(struct pp_live *live, struct pp_profile *window);

void pp_live_show(struct pp_live *live, size_t type, bool by_line);

/* Forgets every window. Also for PP_AUTO. */
void pp_live_reset(struct pp_live *live);

/* Prints the heading and at most `rows` functions, with names cut to fit `columns`. */
void pp_live_print(const struct pp_live *live, FILE *out, const char *title, int rows, int columns);
