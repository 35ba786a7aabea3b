#include "python/locals.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/containers.h"
#include "python/objects.h"
#include "python/repr.h"

enum { MAX_SLOTS = 512, ATTEMPTS = 3 };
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

/* A thread that runs on can free a value while we read it, but not without changing the variable.
 */
static char *describe_variable(const struct pp_runtime *runtime, uint64_t slot, bool in_cell)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        const uint64_t object = read_variable(runtime, slot, in_cell);
        if (!object)
            return NULL;
        if (is_tagged_int(&runtime->layout, object))
            return pp_format("%" PRId64, (int64_t)object >> TAG_BITS);
        char *value = pp_repr(runtime, object);
        if (read_variable(runtime, slot, in_cell) == object)
            return value;
        free(value);
    }
    return pp_strdup("<changing>");
}

static bool is_still_there(const struct pp_runtime *runtime, const struct pp_raw_frame *frame)
{
    const struct pp_layout *layout = &runtime->layout;
    return (pp_read_word(runtime->heap, frame->address + layout->frame.code) &
            ~(uint64_t)layout->frame.tag_mask) == frame->code;
}

/* Up to 3.10, an argument that a closure uses moves to a second slot of the same name. */
static bool is_argument(const struct slots *slots, size_t index)
{
    for (size_t i = 0; i < MIN(slots->argument_count, slots->count); i++)
        if (slots->names[i] == slots->names[index])
            return true;
    return false;
}

struct pp_local *pp_read_locals(const struct pp_runtime *runtime, const struct pp_raw_frame *frame)
{
    struct slots slots = {0};
    read_slots(runtime, frame->code, &slots);
    struct pp_local *locals = NULL;
    for (size_t i = 0; i < slots.count; i++) {
        char name[PP_NAME_LIMIT];
        if (!pp_read_str(runtime, slots.names[i], name, sizeof name))
            continue;
        char *value = describe_variable(
            runtime, frame->address + runtime->layout.frame.locals + 8 * i, slots.in_cell[i]);
        if (value && !is_still_there(runtime, frame)) {
            free(value);
            break;
        }
        if (value)
            arrput(locals, ((struct pp_local){pp_strdup(name), value, is_argument(&slots, i)}));
    }
    return locals;
}
