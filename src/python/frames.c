#include "python/frames.h"

#include <sys/param.h>

#include "base/containers.h"
#include "base/cycle.h"

enum {
    MAX_CHUNK_BYTES = 16 << 20,
    MAX_CHUNKS = 4096,
    MAX_BYTECODE_COPIES = 1 << 20,
    REPAIR_CANDIDATES = 3,
    LIVE_CANDIDATES = 64,
    /* Any number of thread states can claim one deep chain. Once a process's stacks hold the first
     * of these together, none grows past the second. */
    MAX_FRAMES_HELD = 4000000,
    SHALLOW = 128,
};

enum verdict {
    BROKEN,
    ROOTLESS,
    DAMAGED,   /* Calls are under way above a frame that makes no sense, so no repair is true. */
    IRREGULAR, /* Real frames down to a root, but not laid out as the data stack is. */
    REGULAR,
};

struct walk {
    struct pp_walker *walker;
    struct pp_snapshot *snapshot;
    struct pp_code_cache *codes;
    const struct pp_layout *layout;
    struct pp_frames *frames;
    int64_t now;
    bool truncated;
    size_t unchanged; /* Root frames that `frames` already has. */
    size_t chunks_left;
};

/* Fetches each chunk whole, which is cheaper and more consistent than a read for each frame. */
static bool read_chunks(struct walk *walk, uint64_t chunk, uint64_t top)
{
    const struct pp_layout *layout = walk->layout;
    uint64_t data = (uint64_t)layout->chunk.data;
    struct pp_cycle cycle = {0};
    for (bool newest = true; chunk && arrlen(walk->walker->chunks) < MAX_CHUNKS; newest = false) {
        const uint8_t *header = pp_snapshot_view(walk->snapshot, chunk, data);
        if (!header || pp_cycle_closes(&cycle, chunk))
            return false;
        uint64_t previous = pp_u64_at(header, layout->chunk.previous);
        uint64_t end = newest ? top : chunk + data + 8 * pp_u64_at(header, layout->chunk.top);
        /* The oldest chunk leaves its first slot empty. */
        struct pp_data_chunk frames = {chunk + data + (previous ? 0 : 8), end};
        if (end < frames.start || end - chunk > MAX_CHUNK_BYTES ||
            !pp_snapshot_view(walk->snapshot, chunk, end - chunk))
            return false;
        arrput(walk->walker->chunks, frames);
        chunk = previous;
    }
    return true;
}

static inline uint64_t decode_frame(const struct pp_layout *layout, const uint8_t *bytes,
                                    uint64_t address, struct pp_raw_frame *frame)
{
    frame->address = address;
    frame->code = pp_u64_at(bytes, layout->frame.code) & ~(uint64_t)layout->frame.tag_mask;
    frame->globals = pp_u64_at(bytes, layout->frame.globals);
    frame->instruction = pp_has(layout->frame.instruction_pointer)
                             ? pp_u64_at(bytes, layout->frame.instruction_pointer)
                             : (uint64_t)pp_i32_at(bytes, layout->frame.instruction_index);
    frame->bytecode_copy = pp_has(layout->frame.bytecode_copy)
                               ? (uint32_t)pp_i32_at(bytes, layout->frame.bytecode_copy)
                               : 0;
    frame->owner = pp_has(layout->frame.owner) ? MIN(bytes[layout->frame.owner], PP_OWNER_ENTRY)
                                               : PP_OWNER_OBJECT;
    frame->is_entry = !pp_has(layout->frame.owner) ||
                      (pp_has(layout->frame.is_entry) && bytes[layout->frame.is_entry]);
    if (frame->owner == PP_OWNER_ENTRY) /* The interpreter leaves most of these unset. */
        *frame = (struct pp_raw_frame){.address = address, .owner = PP_OWNER_ENTRY};
    return pp_u64_at(bytes, layout->frame.previous);
}

/* Only as far as the fields that we read: a frame may end where its mapping does. */
static uint64_t frame_extent(const struct pp_layout *layout)
{
    return (uint64_t)(pp_has(layout->frame.owner) ? layout->frame.locals
                                                  : layout->frame.instruction_index + 4);
}

static bool read_frame(struct walk *walk, uint64_t address, struct pp_raw_frame *frame)
{
    const uint8_t *bytes = pp_snapshot_view(walk->snapshot, address, frame_extent(walk->layout));
    if (bytes)
        decode_frame(walk->layout, bytes, address, frame);
    return bytes;
}

static bool follow_chain(struct walk *walk, uint64_t address)
{
    const struct pp_layout layout = *walk->layout; /* A copy that no store below can alias. */
    const uint64_t extent = frame_extent(&layout);
    struct pp_walker *walker = walk->walker;
    size_t count = 0, capacity = arrcap(walker->chain);
    const size_t most = walk->codes->frames_held < MAX_FRAMES_HELD
                            ? PP_MAX_FRAMES
                            : MAX(arrlenu(walk->frames->items), SHALLOW);
    struct pp_cycle cycle = {0};
    for (; address && count < most; count++) {
        const uint8_t *bytes = pp_snapshot_view(walk->snapshot, address, extent);
        if (!bytes || pp_cycle_closes(&cycle, address))
            return false;
        if (count == capacity) {
            arrsetlen(walker->chain, count + 1);
            capacity = arrcap(walker->chain);
        }
        address = decode_frame(&layout, bytes, address, &walker->chain[count]);
    }
    arrsetlen(walker->chain, count);
    walk->truncated = address;
    return true;
}

static uint64_t bytecode_start(const struct walk *walk, const struct pp_code *code, uint32_t copy)
{
    if (!copy)
        return code->address + (uint64_t)walk->layout->code.bytecode;
    /* A count, then a pointer for each thread. The array moves as it grows. */
    const struct pp_memory *heap = walk->codes->runtime->heap;
    uint64_t array =
        pp_read_word(heap, code->address + (uint64_t)walk->layout->code.bytecode_copies);
    return copy < MAX_BYTECODE_COPIES ? pp_read_word(heap, array + 8 + 8 * (uint64_t)copy) : 0;
}

static bool locate_instruction(const struct walk *walk, const struct pp_code *code,
                               struct pp_frame *frame)
{
    const struct pp_layout *layout = walk->layout;
    int64_t offset = pp_has(layout->frame.instruction_pointer)
                         ? (int64_t)(frame->raw.instruction -
                                     bytecode_start(walk, code, frame->raw.bytecode_copy))
                         : (int64_t)frame->raw.instruction * layout->frame.instruction_unit;
    frame->offset = (int32_t)offset;
    return offset >= -2 && offset < code->bytecode_size;
}

/* Returns the size of the frame on the data stack, or -1 if it is no frame. */
static int32_t resolve_frame(const struct walk *walk, struct pp_frame *frame)
{
    if (frame->raw.owner == PP_OWNER_ENTRY)
        return 0;
    struct pp_code *code = pp_code_get(walk->codes, frame->raw.code, frame->raw.globals, walk->now);
    if (code && !locate_instruction(walk, code, frame)) {
        /* Perhaps a new code object, where a trusted one was. */
        code = pp_code_get(walk->codes, frame->raw.code, 0, walk->now);
        if (code && !locate_instruction(walk, code, frame))
            return -1;
    }
    if (!code)
        return -1;
    bool shown = frame->raw.owner == PP_OWNER_GENERATOR || frame->offset >= code->first_traceable;
    frame->code = shown ? code : NULL;
    return code->frame_size;
}

bool pp_frame_resolve(struct pp_code_cache *codes, int64_t now, struct pp_frame *frame)
{
    const struct walk walk = {.codes = codes, .layout = &codes->runtime->layout, .now = now};
    return resolve_frame(&walk, frame) >= 0;
}

/* Searches from the chunk that it found last towards newer ones, as the frames of a regular chain
 * go. A whole chain thus passes over the chunks once. */
static const struct pp_data_chunk *chunk_of(struct walk *walk, uint64_t address)
{
    for (; walk->chunks_left; walk->chunks_left--) {
        const struct pp_data_chunk *chunk = &walk->walker->chunks[walk->chunks_left - 1];
        if (address >= chunk->start && address < chunk->end)
            return chunk;
    }
    return NULL;
}

/* Frames on the data stack start at its very bottom, and each lies above its caller. A gap
 * between them is a frame that is being torn down, whose locals' finalizers are running. */
static bool lies_in_order(struct walk *walk, uint64_t floor, uint64_t address, int32_t size)
{
    const struct pp_data_chunk *below = floor ? chunk_of(walk, floor - 1) : NULL;
    const struct pp_data_chunk *chunk = chunk_of(walk, address);
    if (!chunk || address + (uint64_t)size > chunk->end)
        return false;
    if (!floor)
        return walk->truncated || address == arrlast(walk->walker->chunks).start;
    return below != chunk || address >= floor;
}

static size_t count_unchanged(struct walk *walk)
{
    const struct pp_frames *frames = walk->frames;
    const struct pp_raw_frame *chain = walk->walker->chain;
    size_t length = arrlenu(chain), most = MIN(length, arrlenu(frames->items)), count = 0;
    if (frames->epoch != walk->codes->epoch)
        return 0;
    for (; count < most; count++) {
        const struct pp_raw_frame *now = &chain[length - 1 - count];
        const struct pp_raw_frame *then = &frames->items[count].raw;
        if (!pp_is_same_place(now, then))
            break;
    }
    for (size_t i = count; i--;)
        if (frames->items[i].code &&
            !pp_code_recheck(walk->codes, frames->items[i].code, walk->now))
            break;
    return frames->epoch == walk->codes->epoch ? count : 0;
}

/* Before 3.11 a frame saves the height of its value stack when it yields, and while it is traced.
 * A generator that has yielded has no caller, so its chain ends early and looks complete. */
static bool has_yielded(struct walk *walk, const struct pp_raw_frame *frame)
{
    enum { GENERATOR_FLAGS = 0x20 | 0x80 | 0x200 }; /* In co_flags, with those of `async def`. */
    const struct pp_layout *layout = walk->layout;
    const uint8_t *bytes = pp_snapshot_view(walk->snapshot, frame->address, frame_extent(layout));
    bool saved = bytes && (pp_has(layout->await.top) ? pp_u64_at(bytes, layout->await.top) != 0
                                                     : pp_i32_at(bytes, layout->await.depth) >= 0);
    uint64_t flags = frame->code + (uint64_t)layout->locals.flags;
    return saved && pp_read_word(walk->codes->runtime->heap, flags) & GENERATOR_FLAGS;
}

/* Whether one of the innermost `count` frames has started, and is still on the data stack. */
static bool has_live_frame(const struct walk *walk, size_t count)
{
    if (!arrlen(walk->walker->chunks))
        return false;
    const struct pp_data_chunk newest = walk->walker->chunks[0];
    for (size_t i = 0; i < MIN(count, LIVE_CANDIDATES); i++) {
        struct pp_frame frame = {.raw = walk->walker->chain[i]};
        if (frame.raw.owner == PP_OWNER_THREAD && frame.raw.address >= newest.start &&
            frame.raw.address < newest.end && resolve_frame(walk, &frame) >= 0 && frame.code)
            return true;
    }
    return false;
}

/* Judges the chain from `leaf`, and leaves its changed frames in `resolved`. */
static enum verdict examine(struct walk *walk, uint64_t leaf)
{
    struct pp_walker *walker = walk->walker;
    if (!follow_chain(walk, leaf))
        return BROKEN;
    size_t length = arrlenu(walker->chain);
    if (!pp_has(walk->layout->frame.owner) && length && !walk->truncated &&
        has_yielded(walk, &walker->chain[length - 1])) {
        if (!walker->accepts_rootless)
            return ROOTLESS;
        walk->truncated = true;
    }
    walk->unchanged = count_unchanged(walk);
    uint64_t floor = walk->unchanged ? walk->frames->items[walk->unchanged - 1].floor : 0;
    bool regular = true;
    walk->chunks_left = arrlenu(walker->chunks);
    PP_CLEAR(walker->resolved);
    for (size_t i = walk->unchanged; i < length; i++) {
        struct pp_frame frame = {.raw = walker->chain[length - 1 - i]};
        int32_t size = resolve_frame(walk, &frame);
        if (size < 0)
            return has_live_frame(walk, length - 1 - i) ? DAMAGED : BROKEN;
        if (frame.raw.owner == PP_OWNER_THREAD) {
            regular &= lies_in_order(walk, floor, frame.raw.address, size);
            floor = frame.raw.address + (uint64_t)size;
        }
        frame.floor = floor;
        arrput(walker->resolved, frame);
    }
    if (!arrlen(walker->chunks))
        return regular ? REGULAR : IRREGULAR;
    /* A generator that has yielded has no caller, so its chain ends early and looks complete. */
    if (!floor && !walk->truncated && arrlast(walker->chunks).end > arrlast(walker->chunks).start)
        return length && walker->chain[length - 1].owner == PP_OWNER_GENERATOR ? BROKEN : IRREGULAR;
    return regular && (!floor || chunk_of(walk, floor - 1)) ? REGULAR : IRREGULAR;
}

/* The newest frames on the data stack that have started to run, newest first. */
static size_t newest_started(struct walk *walk, uint64_t found[REPAIR_CANDIDATES])
{
    size_t count = 0, seen = 0;
    for (size_t i = MIN(arrlenu(walk->walker->chunks), 2); i--;) {
        struct pp_data_chunk chunk = walk->walker->chunks[i];
        for (uint64_t address = chunk.start; address < chunk.end;) {
            if (++seen > PP_MAX_FRAMES)
                return 0;
            struct pp_frame frame = {0};
            int32_t size = read_frame(walk, address, &frame.raw) ? resolve_frame(walk, &frame) : -1;
            if (size <= 0)
                break;
            if (frame.code) {
                memmove(found + 1, found, (REPAIR_CANDIDATES - 1) * sizeof *found);
                found[0] = address;
                count = MIN(count + 1, REPAIR_CANDIDATES);
            }
            address += (uint64_t)size;
        }
    }
    return count;
}

static bool chain_has(const struct walk *walk, uint64_t address)
{
    PP_EACH (frame, walk->walker->chain)
        if (frame->address == address)
            return true;
    return false;
}

/* The thread state names its cframe before that is filled in, and a frame may be popped before it
 * is unlinked. The innermost frame is then either the newest running generator, which the chain of
 * exception states leads to, or the newest frame on the data stack. */
static bool repair(struct walk *walk, uint64_t exception_state)
{
    const struct pp_layout *layout = walk->layout;
    uint64_t newest[REPAIR_CANDIDATES] = {0};
    size_t count = newest_started(walk, newest);
    for (int i = 0; i < REPAIR_CANDIDATES && exception_state; i++) {
        uint64_t address = exception_state - (uint64_t)layout->generator.exception_state +
                           (uint64_t)layout->generator.frame;
        exception_state = pp_snapshot_word(
            walk->snapshot, exception_state + (uint64_t)layout->exception_state.previous);
        struct pp_raw_frame frame;
        if (exception_state && read_frame(walk, address, &frame) &&
            frame.owner == PP_OWNER_GENERATOR && examine(walk, address) == REGULAR &&
            (!count || chain_has(walk, newest[0])))
            return true;
    }
    for (size_t i = 0; i < count; i++)
        if (examine(walk, newest[i]) == REGULAR)
            return true;
    return false;
}

static void commit(const struct walk *walk)
{
    struct pp_frames *frames = walk->frames;
    const struct pp_frame *resolved = walk->walker->resolved;
    size_t kept = walk->unchanged;
    for (size_t i = 0; i < arrlenu(resolved) && kept < arrlenu(frames->items); i++) {
        const struct pp_raw_frame *then = &frames->items[kept].raw;
        if (!pp_is_same_call(&resolved[i].raw, then))
            break;
        kept++;
        if (resolved[i].raw.instruction != then->instruction)
            break;
    }
    frames->kept = kept;
    frames->noted = walk->truncated == frames->truncated ? MIN(frames->noted, walk->unchanged) : 0;
    frames->truncated = walk->truncated;
    frames->epoch = walk->codes->epoch;
    frames->held = &walk->codes->frames_held;
    *frames->held += walk->unchanged + arrlenu(resolved) - arrlenu(frames->items);
    arrsetlen(frames->items, walk->unchanged);
    PP_EACH (frame, resolved)
        arrput(frames->items, *frame);
}

enum pp_walk_result pp_walk(struct pp_walker *walker, struct pp_code_cache *codes,
                            uint64_t thread_state, uint64_t id, int64_t now,
                            struct pp_frames *frames)
{
    const struct pp_layout *layout = &codes->runtime->layout;
    struct walk walk = {walker, &walker->snapshot, codes, layout, frames, .now = now};
    const uint8_t *state =
        pp_snapshot_view(walk.snapshot, thread_state, (uint64_t)layout->thread.size);
    if (!state || pp_u64_at(state, layout->thread.id) != id)
        return PP_WALK_STALE;
    bool has_chunks = pp_has(layout->thread.chunk);
    bool has_cframe = !pp_has(layout->thread.frame);
    uint64_t leaf = pp_u64_at(state, has_cframe ? layout->thread.cframe : layout->thread.frame);
    uint64_t chunk = has_chunks ? pp_u64_at(state, layout->thread.chunk) : 0;
    uint64_t top = has_chunks ? pp_u64_at(state, layout->thread.stack_top) : 0;
    uint64_t exception_state = has_chunks ? pp_u64_at(state, layout->thread.exception_state) : 0;
    frames->attached =
        pp_has(layout->thread.attached) && pp_i32_at(state, layout->thread.attached) == 1;
    frames->cframe = has_cframe ? leaf : 0;
    if (has_cframe)
        leaf = pp_snapshot_word(walk.snapshot, leaf + (uint64_t)layout->cframe.frame);

    PP_CLEAR(walker->chunks);
    if (!read_chunks(&walk, chunk, top)) {
        /* A chunk is being added or dropped. The frames themselves may still be in order. */
        PP_CLEAR(walker->chunks);
    }
    enum verdict verdict = examine(&walk, leaf);
    if (verdict == DAMAGED || verdict == ROOTLESS)
        return verdict == DAMAGED ? PP_WALK_TORN : PP_WALK_ROOTLESS;
    if (verdict != REGULAR && !(has_chunks && repair(&walk, exception_state)) &&
        (verdict == BROKEN || examine(&walk, leaf) < IRREGULAR))
        return PP_WALK_TORN;
    commit(&walk);
    return verdict == REGULAR ? PP_WALK_WHOLE : PP_WALK_REPAIRED;
}

void pp_walker_free(struct pp_walker *walker)
{
    pp_snapshot_free(&walker->snapshot);
    arrfree(walker->chain);
    arrfree(walker->chunks);
    arrfree(walker->resolved);
}

void pp_frames_free(struct pp_frames *frames)
{
    if (frames->held)
        *frames->held -= arrlenu(frames->items);
    arrfree(frames->items);
    *frames = (struct pp_frames){0};
}
