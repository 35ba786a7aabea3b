/* One value type of a recording as pprof files that a destination's limits admit. No time is lost:
 * samples are shared out among files, and a stack that is too deep ends in [truncated]. */
#pragma once

#include "profile/profile.h"
#include "upload/parcel.h"

struct pp_piece_rules {
    size_t bytes;   /* Of a piece before compression. */
    size_t samples; /* In a piece. 0 demands a single piece, with stacks as short as that takes. */
    size_t depth;
    bool with_counts; /* A first value type, samples/count: the time in periods. */
    int64_t oldest;   /* If set, the start is moved to at most this long before the end. */
};

/* An stb_ds array, never empty. Samples lose their labels. Pieces start a millisecond apart, since
 * Pyroscope takes profiles of one series and one time for copies of each other. */
struct pp_bytes *pp_pieces_cut(const struct pp_profile *profile, const char *type,
                               const struct pp_piece_rules *rules);

void pp_pieces_drop(struct pp_bytes **pieces); /* For PP_AUTO. */
