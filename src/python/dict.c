/* The tables and the order of probing are those of CPython's Objects/dictobject.c. */
#include "python/dict.h"

#include "python/objects.h"

enum {
    MAX_LOG2_SLOTS = 26, /* 44 million items. */
    MAX_PROBES = 128,    /* A table is at most two thirds full. */
    MAX_SCANNED = 16384,
    EMPTY_SLOT = -1,
};

struct entry {
    uint64_t hash, key, value;
};

static bool open_keys(const struct pp_runtime *runtime, uint64_t keys, uint64_t values,
                      struct pp_dict *dict)
{
    const struct pp_layout *layout = &runtime->layout;
    const uint8_t *header = (const uint8_t *)dict->keys.bytes;
    if (!pp_peek(&dict->keys, runtime->heap, keys, layout->keys.indices, PP_MAX_PEEK))
        return false;
    const uint64_t slots = pp_has(layout->keys.slots)
                               ? pp_u64_at(header, layout->keys.slots)
                               : UINT64_C(1) << (header[layout->keys.log2_slots] & 63);
    dict->runtime = runtime;
    dict->indices = keys + layout->keys.indices;
    dict->values = values ? values + layout->values.items : 0;
    dict->slots = slots;
    dict->entry_count = pp_u64_at(header, layout->keys.entry_count);
    dict->index_size = slots <= 128 ? 1 : (slots <= 32768 ? 2 : 4);
    dict->stores_hashes = !pp_has(layout->keys.kind) || header[layout->keys.kind] == 0;
    dict->entries = dict->indices + slots * dict->index_size;
    return __builtin_popcountll(slots) == 1 && slots <= 1 << MAX_LOG2_SLOTS &&
           dict->entry_count <= slots;
}

bool pp_dict_open(const struct pp_runtime *runtime, uint64_t object, struct pp_dict *dict)
{
    const struct pp_layout *layout = &runtime->layout;
    struct pp_peek header;
    return pp_read_header(runtime, object, PP_DICT, &header, layout->dict.values + 8) &&
           open_keys(runtime, pp_u64_at(header.bytes, layout->dict.keys),
                     pp_u64_at(header.bytes, layout->dict.values), dict);
}

/* The array in which an instance with a managed dict keeps its attributes until it needs a dict. */
static uint64_t bare_values(const struct pp_runtime *runtime, uint64_t object, const char *type)
{
    const struct pp_layout *layout = &runtime->layout;
    if (pp_has(layout->instance.values))
        return pp_read_word(runtime->heap, object + layout->instance.values);
    if (pp_has(layout->instance.tagged_values)) {
        const uint64_t word = pp_read_word(runtime->heap, object + layout->instance.tagged_values);
        return word & 1 ? word + 1 : 0;
    }
    if (!(pp_u64_at(type, layout->type.flags) & layout->type.inline_values_flag))
        return 0;
    const uint64_t values = object + pp_u64_at(type, layout->type.basic_size);
    uint8_t valid;
    return pp_read(runtime->heap, values + layout->values.valid, &valid, 1) && valid ? values : 0;
}

/* Whether or not they have become a real dict yet. */
static bool open_attributes(const struct pp_runtime *runtime, uint64_t object, struct pp_dict *dict)
{
    const struct pp_layout *layout = &runtime->layout;
    const uint64_t type = pp_type_of(runtime, object);
    char header[PP_MAX_HEADER];
    if (!type || !pp_read(runtime->heap, type, header, layout->type.dict_offset + 8))
        return false;
    int64_t offset = (int64_t)pp_u64_at(header, layout->type.dict_offset);
    if (pp_u64_at(header, layout->type.flags) & layout->type.managed_dict_flag) {
        const uint64_t values = bare_values(runtime, object, header);
        if (values)
            return open_keys(runtime, pp_read_word(runtime->heap, type + layout->type.shared_keys),
                             values, dict);
        offset = layout->instance.dict;
    } else if (offset <= 0) {
        return false;
    }
    return pp_dict_open(runtime, pp_read_word(runtime->heap, object + offset), dict);
}

static bool read_entry(const struct pp_dict *dict, uint64_t index, struct entry *entry)
{
    const size_t skipped = dict->stores_hashes ? 0 : sizeof entry->hash;
    const size_t size = sizeof *entry - skipped;
    return index < dict->entry_count &&
           pp_peek_read(&dict->keys, dict->entries + index * size, (char *)entry + skipped, size);
}

static uint64_t value_of(const struct pp_dict *dict, uint64_t index, const struct entry *entry)
{
    return dict->values ? pp_read_word(dict->runtime->heap, dict->values + index * 8)
                        : entry->value;
}

bool pp_dict_next(const struct pp_dict *dict, uint64_t *position, uint64_t *key, uint64_t *value)
{
    const uint64_t end = *position + MAX_SCANNED;
    for (struct entry entry; *position < end && read_entry(dict, *position, &entry);) {
        *key = entry.key;
        *value = value_of(dict, (*position)++, &entry);
        if (*key && *value)
            return true;
    }
    return false;
}

static int32_t read_index(const struct pp_dict *dict, uint64_t slot)
{
    const int unused_bits = 32 - 8 * dict->index_size;
    uint32_t index = 0;
    if (!pp_peek_read(&dict->keys, dict->indices + slot * dict->index_size, &index,
                      dict->index_size))
        return EMPTY_SLOT;
    return (int32_t)(index << unused_bits) >> unused_bits;
}

typedef bool key_test(const struct pp_runtime *runtime, uint64_t key, const void *wanted);

static uint64_t slot_of(const struct pp_dict *dict, uint64_t index)
{
    const uint64_t entry_words = dict->stores_hashes ? 3 : 2;
    return dict->values ? dict->values + index * 8
                        : dict->entries + (index + 1) * entry_words * 8 - 8;
}

static uint64_t value_in(const struct pp_dict *dict, uint64_t slot)
{
    uint64_t value;
    return slot && pp_peek_read(&dict->keys, slot, &value, sizeof value) ? value : 0;
}

/* Returns where the value is kept. */
static uint64_t find(const struct pp_dict *dict, uint64_t hash, key_test *equals,
                     const void *wanted)
{
    uint64_t slot = hash, perturbation = hash;
    for (int probe = 0; probe < MAX_PROBES; probe++) {
        slot &= dict->slots - 1;
        const int32_t index = read_index(dict, slot);
        if (index == EMPTY_SLOT)
            break;
        struct entry entry = {.hash = hash};
        if (index >= 0 && read_entry(dict, index, &entry) && entry.hash == hash &&
            equals(dict->runtime, entry.key, wanted))
            return slot_of(dict, index);
        perturbation >>= 5;
        slot = slot * 5 + perturbation + 1;
    }
    return 0;
}

static bool is_str(const struct pp_runtime *runtime, uint64_t key, const void *wanted)
{
    return pp_str_equals(runtime, key, wanted);
}

static bool is_int(const struct pp_runtime *runtime, uint64_t key, const void *wanted)
{
    int64_t number;
    return pp_read_int(runtime, key, &number) && number == *(const int64_t *)wanted;
}

static uint64_t find_str(const struct pp_dict *dict, const char *ascii)
{
    const struct pp_runtime *runtime = dict->runtime;
    if (runtime->str_hash.rounds)
        return find(dict, pp_str_hash(&runtime->str_hash, ascii), is_str, ascii);
    struct entry entry;
    for (uint64_t index = 0; index < MAX_SCANNED && read_entry(dict, index, &entry); index++)
        if (pp_str_equals(runtime, entry.key, ascii))
            return slot_of(dict, index);
    return 0;
}

uint64_t pp_dict_find_str(const struct pp_dict *dict, const char *ascii)
{
    return value_in(dict, find_str(dict, ascii));
}

uint64_t pp_dict_find_int(const struct pp_dict *dict, int64_t number)
{
    const int64_t hash = number % ((INT64_C(1) << 61) - 1);
    return value_in(dict, find(dict, hash == -1 ? -2 : hash, is_int, &number));
}

uint64_t pp_attribute_slot(const struct pp_runtime *runtime, uint64_t object, const char *name)
{
    struct pp_dict dict;
    return open_attributes(runtime, object, &dict) ? find_str(&dict, name) : 0;
}

uint64_t pp_attribute(const struct pp_runtime *runtime, uint64_t object, const char *name)
{
    struct pp_dict dict;
    return open_attributes(runtime, object, &dict) ? pp_dict_find_str(&dict, name) : 0;
}

uint64_t pp_module(const struct pp_runtime *runtime, uint64_t interpreter, const char *name)
{
    const uint64_t modules =
        pp_read_word(runtime->heap, interpreter + runtime->layout.interpreter.modules);
    struct pp_dict dict;
    return pp_dict_open(runtime, modules, &dict) ? pp_dict_find_str(&dict, name) : 0;
}
