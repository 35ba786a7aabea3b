/* --source, which record, top and report share. */
#pragma once

#include <argp.h>

#include "python/source.h"
#include "view/formats.h"

extern const struct argp source_argp; /* bool */

/* Ends the program with wrong usage if source text is wanted in a format that cannot hold it. */
void source_check_format(bool wanted, const struct pp_file_format *format,
                         struct argp_state *state);

/* Lets the view read from `sources`, which must outlast it. */
void source_offer(struct pp_view *view, struct pp_sources *sources);
