#include "tests/fuzz/support/world_objects.h"

#include <sys/param.h>

#include "base/containers.h"
#include "tests/fuzz/support/fuzz.h"

enum { SLOTS = 16, LOG2_SLOTS = 4, DIGIT_BITS = 30, PLAIN_DICT_OFFSET = 32, PRE_HEADER = 32 };

static void *at(struct world *world, uint64_t address)
{
    REQUIRE(address - WORLD_START < world->used);
    return world->bytes + (address - WORLD_START);
}

static uint64_t get(struct world *world, uint64_t base, int32_t field)
{
    return pp_u64_at(at(world, base), field);
}

void put_sized(struct world *world, uint64_t base, int32_t field, uint64_t value, size_t size)
{
    if (!pp_has(field))
        return;
    memcpy(at(world, base + field), &value, size);
    arrput(world->fields, ((struct pp_range){base + field, size}));
}

void put(struct world *world, uint64_t base, int32_t field, uint64_t value)
{
    put_sized(world, base, field, value, sizeof value);
}

uint64_t new_block(struct world *world, size_t size)
{
    const uint64_t address = WORLD_START + world->used;
    world->used += roundup(size + 1, 16);
    REQUIRE(world->used <= WORLD_SIZE);
    arrput(world->objects, address);
    return address;
}

static uint64_t new_copy(struct world *world, const void *bytes, size_t size)
{
    const uint64_t block = new_block(world, size);
    memcpy(at(world, block), bytes, size);
    arrput(world->fields, ((struct pp_range){block, 1}));
    return block;
}

static uint64_t new_class(struct world *world, const char *name, uint64_t flags)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t text = new_copy(world, name, strlen(name));
    const uint64_t type = new_block(world, layout->type.shared_keys + 8);
    put(world, type, layout->type.name, text);
    put(world, type, layout->type.flags, flags);
    put(world, type, layout->callback.base_type, 0);
    return type;
}

/* A class follows its name. */
uint64_t new_type(struct world *world, const char *name, uint64_t flags)
{
    for (ptrdiff_t i = 0; i + 1 < arrlen(world->objects); i++)
        if (!strcmp(at(world, world->objects[i]), name))
            return world->objects[i + 1];
    return new_class(world, name, flags);
}

uint64_t new_object(struct world *world, const char *type, uint64_t flags, size_t size)
{
    const uint64_t class = new_type(world, type, flags), object = new_block(world, size);
    put(world, object, world->runtime.layout.object.type, class);
    return object;
}

uint64_t new_holder(struct world *world, const char *type, int32_t field, uint64_t value)
{
    const uint64_t object = new_object(world, type, 0, 128);
    put(world, object, field, value);
    return object;
}

static uint64_t new_str_header(struct world *world, size_t length, int32_t state)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t str = new_object(world, "str", PP_STR, layout->str.compact_data + 8 + length);
    put(world, str, layout->str.length, length);
    put_sized(world, str, layout->str.state, state, 4);
    return str;
}

uint64_t new_str(struct world *world, const char *ascii)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t str =
        new_str_header(world, strlen(ascii),
                       layout->str.width_bit | layout->str.compact_bit | layout->str.ascii_bit);
    memcpy(at(world, str + layout->str.ascii_data), ascii, strlen(ascii) + 1);
    put(world, str, layout->str.hash, pp_str_hash(&world->runtime.str_hash, ascii));
    return str;
}

uint64_t new_wide_str(struct world *world, int width)
{
    static const uint32_t POINTS[] = {'\'', 0, 0xe9, 0x20ac, 0xdc80, 0xd800, 0x1f600};
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t str = new_str_header(world, PP_COUNT(POINTS), width * layout->str.width_bit);
    const uint64_t data = new_block(world, sizeof POINTS);
    put(world, str, layout->str.compact_data, data);
    for (int i = 0; i < (int)PP_COUNT(POINTS); i++)
        put_sized(world, data, i * width, POINTS[i], width);
    return str;
}

uint64_t new_bytes(struct world *world, const char *bytes, size_t size)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t object = new_object(world, "bytes", PP_BYTES, layout->bytes.data + size);
    put(world, object, layout->object.item_count, size);
    for (size_t i = 0; i < size; i++)
        put_sized(world, object + i, layout->bytes.data, bytes[i], 1);
    return object;
}

uint64_t new_int(struct world *world, uint64_t value)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t object = new_object(world, "int", PP_INT, layout->integer.digits + 8);
    put(world, object, layout->object.item_count, pp_has(layout->integer.tag) ? 2 << 3 : 2);
    put(world, object, layout->integer.digits,
        value >> DIGIT_BITS << 32 | value % (1 << DIGIT_BITS));
    return object;
}

static int32_t count_of(const uint64_t *items)
{
    int32_t count = 0;
    while (items[count])
        count++;
    return count;
}

static void put_items(struct world *world, uint64_t object, uint64_t array, const uint64_t *items)
{
    put(world, object, world->runtime.layout.object.item_count, count_of(items));
    for (int32_t i = 0; items[i]; i++)
        put(world, array, 8 * i, items[i]);
}

uint64_t new_tuple(struct world *world, const uint64_t *items)
{
    const int32_t start = world->runtime.layout.value.tuple_items;
    const uint64_t tuple = new_object(world, "tuple", PP_TUPLE, start + 8 * count_of(items));
    put_items(world, tuple, tuple + start, items);
    return tuple;
}

uint64_t new_list(struct world *world, const uint64_t *items)
{
    const uint64_t list = new_object(world, "list", PP_LIST, 64);
    const uint64_t array = new_block(world, 8 * count_of(items));
    put(world, list, world->runtime.layout.value.list_items, array);
    put_items(world, list, array, items);
    return list;
}

uint64_t new_set(struct world *world, const char *type, const uint64_t *items)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t table = new_block(world, 16 * SLOTS);
    const uint64_t set = new_holder(world, type, layout->value.set_table, table);
    put(world, set, layout->value.set_mask, SLOTS - 1);
    put(world, set, layout->value.set_size, count_of(items));
    for (int32_t i = 0; items[i]; i++) {
        put(world, table, 16 * i, items[i]);
        put(world, table, 16 * i + 8, items[i] >> 4);
    }
    return set;
}

/* With `values`, they go there, and the keys are all str. */
static uint64_t new_keys(struct world *world, const uint64_t *items, uint64_t values)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t keys = new_block(world, layout->keys.indices + SLOTS + 12 * count_of(items));
    const bool with_hashes = !values || !pp_has(layout->keys.kind);
    put(world, keys, layout->keys.slots, SLOTS);
    put_sized(world, keys, layout->keys.log2_slots, LOG2_SLOTS, 1);
    put_sized(world, keys, layout->keys.kind, !with_hashes, 1);
    put(world, keys, layout->keys.entry_count, count_of(items) / 2);
    int8_t *indices = memset(at(world, keys + layout->keys.indices), -1, SLOTS);
    uint64_t entry = keys + layout->keys.indices + SLOTS;
    for (int32_t i = 0; items[2 * i]; i++, entry += 16) {
        const uint64_t key = items[2 * i];
        const bool is_str = get(world, key, layout->object.type) == new_type(world, "str", PP_STR);
        const uint64_t hash = is_str ? get(world, key, layout->str.hash) : WORLD_PTHREAD;
        uint64_t slot = hash % SLOTS;
        for (uint64_t perturbation = hash; indices[slot] >= 0;)
            slot = (slot * 5 + (perturbation >>= 5) + 1) % SLOTS;
        put_sized(world, keys + slot, layout->keys.indices, i, 1);
        if (with_hashes) {
            put(world, entry, 0, hash);
            entry += 8;
        }
        put(world, entry, 0, key);
        put(world, values ? values + layout->values.items + 8 * i : entry + 8, 0, items[2 * i + 1]);
    }
    return keys;
}

uint64_t new_dict(struct world *world, const uint64_t *items)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t dict = new_object(world, "dict", PP_DICT, 80);
    put(world, dict, layout->value.dict_size, count_of(items) / 2);
    put(world, dict, layout->dict.keys, new_keys(world, items, 0));
    put(world, dict, layout->dict.values, 0);
    return dict;
}

static uint64_t new_dict_owner(struct world *world, const char *type, const uint64_t *attributes)
{
    put(world, new_type(world, type, 0), world->runtime.layout.type.dict_offset, PLAIN_DICT_OFFSET);
    return new_holder(world, type, PLAIN_DICT_OFFSET, new_dict(world, attributes));
}

uint64_t new_module(struct world *world, const uint64_t *attributes)
{
    return new_dict_owner(world, "module", attributes);
}

uint64_t new_instance(struct world *world, const char *type, const uint64_t *attributes)
{
    enum { BASIC_SIZE = 32 };
    const struct pp_layout *layout = &world->runtime.layout;
    if (!layout->type.managed_dict_flag)
        return new_dict_owner(world, type, attributes);
    const uint64_t class =
        new_class(world, type, layout->type.managed_dict_flag | layout->type.inline_values_flag);
    new_block(world, PRE_HEADER);
    const uint64_t object = new_block(world, BASIC_SIZE + 8 + 4 * count_of(attributes));
    const uint64_t values = object + BASIC_SIZE;
    put(world, object, layout->object.type, class);
    put(world, class, layout->type.basic_size, BASIC_SIZE);
    put(world, class, layout->type.shared_keys, new_keys(world, attributes, values));
    put(world, object, layout->instance.values, values);
    put(world, object, layout->instance.tagged_values, values - 1);
    put_sized(world, values, layout->values.valid, 1, 1);
    return object;
}
