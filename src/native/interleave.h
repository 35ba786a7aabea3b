/* Where a thread's Python frames lie among its native ones, and which of those are worth showing.
 * Each call of the eval loop runs one piece of the Python stack, which takes that call's place. */
#pragma once

#include "native/unwind.h"
#include "python/frames.h"

struct pp_piece {
    uint64_t anchor; /* An address within its eval loop's native frame, or 0. */
    size_t shown;    /* How many of its frames Python itself would show. */
};

/* Appends the pieces of one thread state's frames, outermost first. */
void pp_pieces_of(const struct pp_frames *frames, const struct pp_layout *layout,
                  const struct pp_stack_copy *copy, struct pp_piece **pieces);

struct pp_strand {
    enum { PP_STRAND_PIECE, PP_STRAND_NATIVE, PP_STRAND_GAP /* Of lost native frames. */ } kind;
    size_t index; /* Of the piece, or of the native frame. */
};

/* Fills the array `strands`, outermost first. Every piece is in it, whatever the native stack is.
 * With `has_marker`, the innermost frames of the interpreter and of libc are left to a marker. */
void pp_interleave(const struct pp_native_stack *stack, const struct pp_piece *pieces,
                   bool has_marker, struct pp_strand **strands);
