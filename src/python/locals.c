#include "python/locals.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/resource.h"
#include "python/objects.h"
#include "python/repr.h"

enum { MAX_SLOTS = 512, MAX_PAGES = 200000 }; /* Of one frame. */
enum { READINGS_AT_REST = 2, READINGS_IN_MOTION = 12, MAX_LOOKS = 26 };
enum { FAR_ABOVE = 8 };                        /* Frames. */
enum { TAKES_ARGS = 0x4, TAKES_KWARGS = 0x8 }; /* In co_flags. */
enum { KIND_CELL = 0x40, KIND_FREE = 0x80 };   /* In co_localspluskinds. */
enum { TAG_INT = 3, TAG_BITS = 2 };

struct slots {
    size_t count, argument_count;
    uint64_t names[MAX_SLOTS];
    bool in_cell[MAX_SLOTS];
};

static void add_names(const struct pp_runtime *runtime, uint64_t tuple, bool in_cell,
                      struct slots *slots)
{
    const struct pp_layout *layout = &runtime->layout;
    struct pp_peek header;
    if (!pp_read_header(runtime, tuple, PP_TUPLE, &header, layout->value.tuple_items))
        return;
    const size_t count =
        MIN(pp_u64_at(header.bytes, layout->object.item_count), MAX_SLOTS - slots->count);
    if (!pp_peek_read(&header, tuple + layout->value.tuple_items, slots->names + slots->count,
                      8 * count))
        return;
    for (size_t i = 0; i < count; i++)
        slots->in_cell[slots->count++] = in_cell;
}

static void read_slots(const struct pp_runtime *runtime, uint64_t address, struct slots *slots)
{
    const struct pp_layout *layout = &runtime->layout;
    char code[PP_MAX_HEADER];
    if (!pp_read(runtime->heap, address, code, layout->code.size))
        return;
    slots->argument_count =
        (size_t)pp_i32_at(code, layout->locals.positional_count) +
        (size_t)pp_i32_at(code, layout->locals.keyword_only_count) +
        __builtin_popcount(pp_i32_at(code, layout->locals.flags) & (TAKES_ARGS | TAKES_KWARGS));
    add_names(runtime, pp_u64_at(code, layout->locals.names), false, slots);
    if (!pp_has(layout->locals.kinds)) {
        add_names(runtime, pp_u64_at(code, layout->locals.cell_names), true, slots);
        add_names(runtime, pp_u64_at(code, layout->locals.free_names), true, slots);
        return;
    }
    uint8_t kinds[MAX_SLOTS];
    if (!pp_read(runtime->heap, pp_u64_at(code, layout->locals.kinds) + layout->bytes.data, kinds,
                 slots->count))
        slots->count = 0;
    for (size_t i = 0; i < slots->count; i++)
        slots->in_cell[i] = kinds[i] & (KIND_CELL | KIND_FREE);
}

static bool is_tagged_int(const struct pp_layout *layout, uint64_t reference)
{
    return (reference & layout->frame.tag_mask) == TAG_INT;
}

/* An object, a tagged int, or 0 while the variable is unbound. */
static uint64_t read_variable(const struct pp_runtime *runtime, uint64_t slot, bool in_cell)
{
    const uint64_t reference = pp_read_word(runtime->heap, slot);
    if (is_tagged_int(&runtime->layout, reference))
        return reference;
    const uint64_t object = reference & ~(uint64_t)runtime->layout.frame.tag_mask;
    /* An inlined comprehension may keep a plain value in such a slot. */
    char type[8];
    if (in_cell && object &&
        pp_read_type_name(runtime, pp_type_of(runtime, object), type, sizeof type) &&
        !strcmp(type, "cell"))
        return pp_read_word(runtime->heap, object + runtime->layout.value.cell_contents);
    return object;
}

static char *describe(const struct pp_runtime *runtime, uint64_t object)
{
    if (is_tagged_int(&runtime->layout, object))
        return pp_format("%" PRId64, (int64_t)object >> TAG_BITS);
    return object ? pp_repr(runtime, object) : NULL;
}

void pp_locals_open(struct pp_locals_reader *reader, const struct pp_runtime *runtime,
                    uint64_t thread_state, const struct pp_frame *frames, size_t count)
{
    *reader = (struct pp_locals_reader){.runtime = *runtime,
                                        .thread_state = thread_state,
                                        .frames = frames,
                                        .ration = {runtime->heap}};
    reader->rationed = pp_rationed(&reader->ration);
    reader->pages = pp_page_cache_new(&reader->rationed);
    reader->runtime.heap = &reader->pages->memory;
    for (size_t depth = 0; depth < count; depth++)
        hmput(reader->depths, frames[depth].raw.address, depth);
}

void pp_locals_close(struct pp_locals_reader *reader)
{
    free(reader->pages);
    hmfree(reader->depths);
}

static uint64_t innermost_frame(const struct pp_locals_reader *reader)
{
    const struct pp_layout *layout = &reader->runtime.layout;
    const struct pp_memory *heap = reader->runtime.heap;
    if (pp_has(layout->thread.frame))
        return pp_read_word(heap, reader->thread_state + layout->thread.frame);
    return pp_read_word(heap, pp_read_word(heap, reader->thread_state + layout->thread.cframe) +
                                  layout->cframe.frame);
}

static bool has_its_code(const struct pp_runtime *runtime, const struct pp_raw_frame *frame)
{
    const struct pp_layout *layout = &runtime->layout;
    return (pp_read_word(runtime->heap, frame->address + layout->frame.code) &
            ~(uint64_t)layout->frame.tag_mask) == frame->code;
}

/* A frame that has returned can look as it did, with pointers to objects that are freed. Only the
 * thread's chain tells. A callee far above vouches for it, or a deep stack would take long. */
static bool is_on_the_stack(struct pp_locals_reader *reader, size_t depth, uint64_t innermost)
{
    const struct pp_runtime *runtime = &reader->runtime;
    uint64_t address = innermost;
    for (int step = 0; address && step < PP_MAX_FRAMES; step++) {
        const ptrdiff_t known = hmgeti(reader->depths, address);
        const size_t met = known < 0 ? 0 : reader->depths[known].value;
        if (known >= 0 && (met <= depth || met > depth + FAR_ABOVE) &&
            has_its_code(runtime, &reader->frames[met].raw))
            return met >= depth && has_its_code(runtime, &reader->frames[depth].raw);
        address = pp_read_word(runtime->heap, address + runtime->layout.frame.previous);
    }
    return false;
}

/* Mostly differs between two looks at a thread that runs. */
static uint64_t position_in(const struct pp_runtime *runtime, uint64_t frame)
{
    const struct pp_layout *layout = &runtime->layout;
    return frame + pp_read_word(runtime->heap, frame + (pp_has(layout->frame.instruction_pointer)
                                                            ? layout->frame.instruction_pointer
                                                            : layout->frame.instruction_index));
}

struct variable {
    uint64_t object;
    char *text;   /* NULL while it is unbound. */
    int readings; /* In a row that gave this object and this text. */
    bool settled;
};

static void read_again(const struct pp_runtime *runtime, struct variable *variable, uint64_t object)
{
    PP_AUTO(pp_drop_memory) char *before = variable->text;
    variable->text = describe(runtime, object);
    const bool same = object == variable->object && (!object || !strcmp(before, variable->text));
    variable->readings = same ? variable->readings + 1 : 1;
    variable->object = object;
}

/* A thread that runs on frees values while we read them, and soon has others at their addresses.
 * So a text counts only if several readings gave it while the thread stayed in one place, or if
 * every reading did. Returns whether the frame was on the stack at any time. */
static bool watch(struct pp_locals_reader *reader, size_t depth, const struct slots *slots,
                  struct variable *variables)
{
    const struct pp_runtime *runtime = &reader->runtime;
    const uint64_t first_slot = reader->frames[depth].raw.address + runtime->layout.frame.locals;
    uint64_t last_position = 0;
    size_t unsettled = slots->count;
    int needed = reader->running ? READINGS_IN_MOTION : READINGS_AT_REST;
    int sightings = 0, in_one_place = 0;
    for (int look = 0; look < MAX_LOOKS && unsettled; look++) {
        pp_page_cache_forget(reader->pages);
        const uint64_t innermost = innermost_frame(reader);
        const uint64_t position =
            is_on_the_stack(reader, depth, innermost) ? position_in(runtime, innermost) : 0;
        in_one_place = position && position == last_position ? in_one_place + 1 : 0;
        last_position = position;
        if (look && !in_one_place)
            needed = READINGS_IN_MOTION;
        if (!position)
            continue;
        sightings++;

        uint64_t objects[MAX_SLOTS]; /* All before any value, whose page may hold another. */
        for (size_t i = 0; i < slots->count; i++)
            objects[i] = read_variable(runtime, first_slot + 8 * i, slots->in_cell[i]);
        for (size_t i = 0; i < slots->count; i++) {
            struct variable *variable = &variables[i];
            if (variable->settled)
                continue;
            variable->settled =
                objects[i] == variable->object && MIN(variable->readings, in_one_place) >= needed;
            if (variable->settled)
                unsettled--;
            else
                read_again(runtime, variable, objects[i]);
        }
    }
    for (size_t i = 0; i < slots->count; i++)
        variables[i].settled |= variables[i].readings >= MAX(sightings, MAX_LOOKS / 2);
    return sightings;
}

/* Up to 3.10, an argument that a closure uses moves to a second slot of the same name. */
static bool is_argument(const struct slots *slots, size_t index)
{
    for (size_t i = 0; i < MIN(slots->argument_count, slots->count); i++)
        if (slots->names[i] == slots->names[index])
            return true;
    return false;
}

/* A name is shown once. From 3.12, a comprehension's variable has a slot before that of the
 * closure's that it hides. */
static bool is_hidden(const struct slots *slots, const struct variable *variables, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (slots->names[i] == slots->names[index] &&
            (variables[i].object || !variables[i].settled))
            return true;
    return false;
}

struct pp_local *pp_locals_read(struct pp_locals_reader *reader, size_t depth)
{
    struct slots slots = {0};
    struct variable variables[MAX_SLOTS] = {0};
    reader->ration.reads_left = MAX_PAGES;
    read_slots(&reader->runtime, reader->frames[depth].raw.code, &slots);
    const char *excuse = watch(reader, depth, &slots, variables) ? "<changing>" : "<returned>";
    reader->ration.reads_left = MAX_PAGES;
    struct pp_local *locals = NULL;
    for (size_t i = 0; i < slots.count; i++) {
        PP_AUTO(pp_drop_memory) char *text = variables[i].text;
        const char *value = variables[i].settled ? text : excuse;
        char name[PP_NAME_LIMIT];
        if (value && !is_hidden(&slots, variables, i) &&
            pp_read_str(&reader->runtime, slots.names[i], name, sizeof name))
            arrput(locals,
                   ((struct pp_local){pp_strdup(name), pp_strdup(value), is_argument(&slots, i)}));
    }
    return locals;
}
