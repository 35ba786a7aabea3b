#include "native/interleave.h"

#include "base/containers.h"

/* Where no entry frames mark the loops, their cframes form a chain through the native stack, and
 * each points at the innermost frame of its piece. */
static void anchor_at_cframes(const struct pp_frames *frames, const struct pp_layout *layout,
                              const struct pp_stack_copy *copy, struct pp_piece *pieces,
                              ptrdiff_t first)
{
    uint64_t cframe = frames->cframe, innermost;
    bool ends_piece = true;
    for (ptrdiff_t i = arrlen(frames->items), piece = arrlen(pieces); piece > first && i--;) {
        const struct pp_raw_frame *frame = &frames->items[i].raw;
        uint64_t field = cframe + (uint64_t)layout->cframe.frame;
        if (ends_piece) {
            if (!pp_stack_copy_word(copy, field, &innermost) || innermost != frame->address)
                return;
            pieces[--piece].anchor = cframe;
            if (!pp_stack_copy_word(copy, field + sizeof cframe, &cframe))
                return;
        }
        ends_piece = frame->is_entry;
    }
}

void pp_pieces_of(const struct pp_frames *frames, const struct pp_layout *layout,
                  const struct pp_stack_copy *copy, struct pp_piece **pieces)
{
    const ptrdiff_t first = arrlen(*pieces);
    uint64_t entry = 0;
    bool starts_piece = true;
    PP_EACH (frame, frames->items) {
        if (frame->raw.owner == PP_OWNER_ENTRY) {
            entry = frame->raw.address;
            starts_piece = true;
            continue;
        }
        if (starts_piece || frame->raw.is_entry)
            arrput(*pieces, (struct pp_piece){.anchor = entry});
        arrlast(*pieces).shown += frame->code != NULL;
        starts_piece = false;
    }
    if (pp_has(layout->frame.is_entry))
        anchor_at_cframes(frames, layout, copy, *pieces, first);
}

static void add(struct pp_strand **strands, int kind, size_t index)
{
    arrput(*strands, ((struct pp_strand){kind, index}));
}

static void add_gap(struct pp_strand **strands)
{
    if (arrlen(*strands) && arrlast(*strands).kind == PP_STRAND_NATIVE)
        add(strands, PP_STRAND_GAP, 0);
}

static size_t count_loops(const struct pp_native_stack *stack)
{
    size_t count = 0;
    PP_EACH (frame, stack->frames)
        count += frame->role == PP_ROLE_EVAL_LOOP;
    return count;
}

static bool is_interpreter(const struct pp_native_frame *frame)
{
    return frame->module && frame->module->library->is_interpreter;
}

static bool is_runtime(const struct pp_native_frame *frame)
{
    return is_interpreter(frame) || (frame->module && frame->module->library->is_libc);
}

/* Adds frames `inner` to `outer` - 1, innermost first. The interpreter's nameless frames are taken
 * for plumbing, except at the end of the stack and within a function that is shown. */
static void add_run(const struct pp_native_stack *stack, size_t inner, size_t outer, bool is_last,
                    struct pp_strand **strands)
{
    size_t within = inner;
    for (size_t i = inner; is_last && i < outer; i++)
        if (stack->frames[i].role == PP_ROLE_BUILTIN || !is_interpreter(&stack->frames[i]))
            within = i;
    for (size_t i = inner; i < outer; i++) {
        const struct pp_native_frame *frame = &stack->frames[i];
        if (frame->role != PP_ROLE_PLUMBING && frame->role != PP_ROLE_EVAL_LOOP &&
            (frame->role != PP_ROLE_NAMELESS || !is_interpreter(frame) || i < within))
            add(strands, PP_STRAND_NATIVE, i);
        if (frame->lacks_rule)
            add_gap(strands);
    }
}

/* Where the frames begin that only start a process or a thread, and maybe Python in it. */
static size_t start_up_frames(const struct pp_native_stack *stack, size_t inner, bool runs_python)
{
    size_t outer = arrlenu(stack->frames);
    if (outer > inner + 1)
        outer--; /* _start, or clone. */
    while (outer > inner + !runs_python && is_runtime(&stack->frames[outer - 1]) &&
           (runs_python || !is_interpreter(&stack->frames[outer - 1])))
        outer--;
    return outer;
}

static bool lies_in(const struct pp_native_stack *stack, size_t i, uint64_t anchor)
{
    const struct pp_native_frame *frame = &stack->frames[i];
    if (anchor < frame->stack_pointer)
        return false;
    return i + 1 < arrlenu(stack->frames) ? anchor < frame[1].stack_pointer
                                          : frame->role == PP_ROLE_EVAL_LOOP;
}

void pp_interleave(const struct pp_native_stack *stack, const struct pp_piece *pieces,
                   bool has_marker, struct pp_strand **strands)
{
    size_t count = arrlenu(stack->frames), left = arrlenu(pieces), inner = 0;
    /* One loop too many is one that has not linked its frame yet, or has unlinked it. */
    bool skips_a_loop =
        left && !pieces[left - 1].anchor && stack->complete && count_loops(stack) == left + 1;
    while (has_marker && left && inner < count && is_runtime(&stack->frames[inner]) &&
           stack->frames[inner].role != PP_ROLE_BUILTIN)
        inner++;

    PP_CLEAR(*strands);
    for (size_t i = 0; i < count && left; i++) {
        uint64_t anchor = pieces[left - 1].anchor;
        if (anchor ? !lies_in(stack, i, anchor) : stack->frames[i].role != PP_ROLE_EVAL_LOOP)
            continue;
        if (skips_a_loop) {
            skips_a_loop = false;
            continue;
        }
        add_run(stack, inner, i, left == arrlenu(pieces), strands);
        add(strands, PP_STRAND_PIECE, --left);
        inner = i + 1;
    }
    if (left || !arrlen(pieces)) {
        add_run(stack, inner, stack->complete ? start_up_frames(stack, inner, left) : count,
                left == arrlenu(pieces), strands);
        if (!stack->complete)
            add_gap(strands);
        while (left)
            add(strands, PP_STRAND_PIECE, --left);
    } else if (stack->complete && count_loops(stack) <= arrlenu(pieces) + 1) {
        /* With more loops than that, the rest belongs to the greenlet that started this one. */
        add_run(stack, inner, start_up_frames(stack, inner, true), false, strands);
    }
    PP_REVERSE(*strands, 0);
}
