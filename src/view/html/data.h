/* The page's data, which assets/profile.js reads: columns that a browser uses as typed arrays
 * without parsing. Each is its size in bytes (a double), its items, and padding to 8 bytes.
 *
 *   JSON           names and facts
 *   locations      function, line
 *   stacks         how far back the callers' stack is, location; numbered depth first
 *   samples        stack, label set, start_ns or -1, and a column for each value type
 *   base samples   likewise, if there is a base
 *
 * Ids and lines are 32-bit integers, and the rest doubles, all little-endian. */
#pragma once

#include "base/gzip.h"
#include "view/view.h"

void pp_html_data_write(const struct pp_view *view, struct pp_gzip *out);
