#include "sampler/stacks.h"

#include "base/clock.h"
#include "base/containers.h"

/* Enough for any function's hot instructions, and few enough to search one by one. */
enum { MAX_NOTES = 256 };

/* These keep a long recording from growing. A program that compiles and drops code can go on making
 * new names for ever, as can one whose recursion takes ever new paths. */
enum { MAX_SHORT_LIVED_FUNCTIONS = 1000 };
#define SHORT_LIFE PP_SECOND

pp_id pp_stack_with_marker(struct pp_profile *profile, pp_id stack, const char *marker)
{
    return pp_profile_stack(profile, stack, pp_profile_marker(profile, marker));
}

static pp_id location_of(struct pp_ledger *ledger, const struct pp_code_cache *codes,
                         struct pp_code *code, int32_t offset)
{
    PP_EACH (note, code->notes)
        if (note->offset == offset)
            return note->value;
    struct pp_profile *profile = ledger->profile;
    bool short_lived =
        code->address_was_reused && code->trusted_until - code->first_seen < SHORT_LIFE;
    if (short_lived && ledger->short_lived_functions >= MAX_SHORT_LIVED_FUNCTIONS)
        return pp_profile_marker(profile, PP_MARKER_SHORT_LIVED);
    ptrdiff_t known_functions = hmlen(profile->functions);
    struct pp_location location = {
        .function = arrlen(code->notes) ? profile->locations[code->notes[0].value].key.function
                                        : pp_profile_function(profile, code->name, code->filename,
                                                              code->first_line),
        .line = pp_code_line(codes, code, offset),
    };
    ledger->short_lived_functions += short_lived && hmlen(profile->functions) > known_functions;
    struct pp_code_note note = {offset, pp_profile_location(profile, location)};
    if (arrlen(code->notes) == MAX_NOTES)
        PP_CLEAR(code->notes);
    arrput(code->notes, note);
    return note.value;
}

bool pp_stack_push_frame(struct pp_ledger *ledger, const struct pp_code_cache *codes, pp_id *stack,
                         const struct pp_frame *frame)
{
    struct pp_profile *profile = ledger->profile;
    if (!frame->code)
        return true;
    struct pp_stack pushed = {*stack, location_of(ledger, codes, frame->code, frame->offset)};
    bool fits = hmlen(profile->stacks) < PP_MAX_STACKS || hmgeti(profile->stacks, pushed) >= 0;
    *stack = fits ? pp_profile_stack(profile, pushed.callers, pushed.location)
                  : pp_stack_with_marker(profile, *stack, PP_MARKER_TRUNCATED);
    return fits;
}

pp_id pp_stack_of_frames(struct pp_ledger *ledger, const struct pp_code_cache *codes,
                         struct pp_watched_state *state, pp_id base, size_t depth)
{
    struct pp_profile *profile = ledger->profile;
    struct pp_frames *frames = &state->frames;
    if (depth && frames->truncated)
        base = pp_stack_with_marker(profile, base, PP_MARKER_TRUNCATED);
    if (base != state->noted_base)
        frames->noted = 0;
    state->noted_base = base;
    for (; frames->noted < depth; frames->noted++) {
        struct pp_frame *frame = &frames->items[frames->noted];
        frame->note = frames->noted ? frame[-1].note : base;
        if (!pp_stack_push_frame(ledger, codes, &frame->note, frame))
            return frame->note;
    }
    return depth ? frames->items[depth - 1].note : base;
}

pp_id pp_stack_split_by_marker(struct pp_profile *profile, const struct pp_watched_state *state,
                               size_t boundary, const char *marker)
{
    const struct pp_frame *frames = state->frames.items;
    pp_id stack = pp_stack_with_marker(profile, frames[boundary - 1].note, marker);
    for (size_t i = boundary; i < state->frames.noted; i++)
        if (frames[i].code)
            stack = pp_profile_stack(profile, stack, profile->stacks[frames[i].note].key.location);
    return stack;
}
