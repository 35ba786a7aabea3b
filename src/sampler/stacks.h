/* From the frames that a walk found to a stack in the profile. */
#pragma once

#include "sampler/model.h"

enum { PP_MAX_STACKS = 2 << 20 };

/* The state's first `depth` frames, on top of `base`. */
pp_id pp_stack_of_frames(struct pp_ledger *ledger, const struct pp_code_cache *codes,
                         struct pp_watched_state *state, pp_id base, size_t depth);

/* The stack that the call above last gave, with a marker above the first `boundary` frames. */
pp_id pp_stack_split_by_marker(struct pp_profile *profile, const struct pp_watched_state *state,
                               size_t boundary, const char *marker);

/* Adds the frame, unless Python would not show it. False if the profile has no room for new stacks:
 * this one then ends in a marker, and must grow no further. */
bool pp_stack_push_frame(struct pp_ledger *ledger, const struct pp_code_cache *codes, pp_id *stack,
                         const struct pp_frame *frame);

pp_id pp_stack_with_marker(struct pp_profile *profile, pp_id stack, const char *marker);
