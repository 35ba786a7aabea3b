#include "python/repr.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/resource.h"
#include "python/dict.h"
#include "python/objects.h"

enum {
    MAX_DEPTH = 3,
    MAX_ITEMS = 10,
    MAX_STRING = 80,     /* Bytes of one literal. */
    ENOUGH = 200,        /* No further item starts beyond this length. */
    MAX_SCANNED = 32768, /* Slots of one value's hash tables, any of which may be vacant. */
    MAX_BASES = 16,
    MAX_TYPE_NAME = 64,
};

struct printer {
    const struct pp_runtime *runtime;
    char text[1024];
    size_t length;
    uint64_t slots_left;
    uint64_t containers[MAX_DEPTH]; /* Those that are open. */
    int depth;
};

struct contents {
    const char *brackets;
    uint64_t total;
    size_t count;
    uint64_t keys[MAX_ITEMS], items[MAX_ITEMS]; /* Only a dict has keys. */
};

__attribute__((format(printf, 2, 3))) static void put(struct printer *printer, const char *format,
                                                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    printer->length += vsnprintf(printer->text + printer->length,
                                 sizeof printer->text - printer->length, format, arguments);
    printer->length = MIN(printer->length, sizeof printer->text - 1);
    va_end(arguments);
}

void pp_repr_float(double value, char text[PP_FLOAT_TEXT_SIZE])
{
    if (!isfinite(value)) {
        snprintf(text, PP_FLOAT_TEXT_SIZE, "%f", isnan(value) ? fabs(value) : value);
        return;
    }
    int decimals = -1;
    do
        snprintf(text, PP_FLOAT_TEXT_SIZE, "%.*e", ++decimals, value);
    while (strtod(text, NULL) != value);
    const int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent >= -4 && exponent < 16)
        snprintf(text, PP_FLOAT_TEXT_SIZE, "%.*f", MAX(decimals - exponent, 1), value);
}

static bool put_float(struct printer *printer, uint64_t object)
{
    const struct pp_runtime *runtime = printer->runtime;
    double value;
    char text[PP_FLOAT_TEXT_SIZE];
    if (!pp_read(runtime->heap, object + runtime->layout.value.real, &value, sizeof value))
        return false;
    pp_repr_float(value, text);
    put(printer, "%s", text);
    return true;
}

static bool put_int(struct printer *printer, uint64_t object, bool is_bool)
{
    int64_t value;
    if (!pp_read_int(printer->runtime, object, &value))
        return false;
    if (is_bool)
        put(printer, "%s", value ? "True" : "False");
    else
        put(printer, "%" PRId64, value);
    return true;
}

/* Unicode's separators, format characters and private use: `repr` escapes what cannot be seen. */
static bool is_invisible(uint32_t point)
{
    static const uint32_t RANGES[][2] = {
        {0xad, 0xad},       {0x600, 0x605},     {0x61c, 0x61c},     {0x6dd, 0x6dd},
        {0x70f, 0x70f},     {0x890, 0x891},     {0x8e2, 0x8e2},     {0x1680, 0x1680},
        {0x180e, 0x180e},   {0x2000, 0x200f},   {0x2028, 0x202f},   {0x205f, 0x2064},
        {0x2066, 0x206f},   {0x3000, 0x3000},   {0xe000, 0xf8ff},   {0xfdd0, 0xfdef},
        {0xfeff, 0xfeff},   {0xfff9, 0xfffb},   {0xfffe, 0xffff},   {0x110bd, 0x110bd},
        {0x110cd, 0x110cd}, {0x13430, 0x1343f}, {0x1bca0, 0x1bca3}, {0x1d173, 0x1d17a},
        {0xe0001, 0xe0001}, {0xe0020, 0xe007f}, {0xf0000, 0x10ffff}};
    for (size_t i = 0; i < PP_COUNT(RANGES) && RANGES[i][0] <= point; i++)
        if (point <= RANGES[i][1])
            return true;
    return false;
}

/* Of valid UTF-8. Returns its length. */
static int put_character(struct printer *printer, const char *text)
{
    const uint8_t first = *text;
    const int length = 1 + (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
    uint32_t point = first & 0xff >> length;
    for (int i = 1; i < length; i++)
        point = point << 6 | (text[i] & 0x3f);
    if (is_invisible(point))
        put(printer, point <= 0xff ? "\\x%02x" : point <= 0xffff ? "\\u%04x" : "\\U%08x", point);
    else
        put(printer, "%.*s", length, text);
    return length;
}

static bool put_str(struct printer *printer, uint64_t object)
{
    char text[MAX_STRING + 1];
    bool cut;
    if (!pp_read_str_literal(printer->runtime, object, text, sizeof text, &cut))
        return false;
    put(printer, "'");
    for (const char *next = text; *next;) {
        int ascii = 0;
        while (next[ascii] && !(next[ascii] & 0x80))
            ascii++;
        put(printer, "%.*s", ascii, next);
        next += ascii ? ascii : put_character(printer, next);
    }
    put(printer, "'%s", cut ? "..." : "");
    return true;
}

static bool put_bytes(struct printer *printer, uint64_t object, uint64_t data)
{
    const struct pp_runtime *runtime = printer->runtime;
    const uint64_t size = pp_read_word(runtime->heap, object + runtime->layout.object.item_count);
    uint8_t bytes[MAX_STRING];
    if (size && !pp_read(runtime->heap, data, bytes, MIN(size, sizeof bytes)))
        return false;
    put(printer, "b'");
    size_t done = 0;
    for (const size_t end = printer->length + MAX_STRING;
         done < MIN(size, sizeof bytes) && printer->length < end; done++) {
        char escaped[PP_MAX_ENCODED];
        put(printer, "%.*s", (int)pp_escape_byte(bytes[done], escaped), escaped);
    }
    put(printer, "'%s", done < size ? "..." : "");
    return true;
}

static bool read_sequence(const struct pp_runtime *runtime, uint64_t object, uint64_t items,
                          struct contents *contents)
{
    contents->total = pp_read_word(runtime->heap, object + runtime->layout.object.item_count);
    contents->count = MIN(contents->total, MAX_ITEMS);
    return !contents->count || pp_read(runtime->heap, items, contents->items, 8 * contents->count);
}

static bool is_ordered_dict(const struct pp_runtime *runtime, uint64_t object)
{
    uint64_t type = pp_type_of(runtime, object);
    char name[MAX_TYPE_NAME];
    for (int i = 0; i < MAX_BASES && pp_read_type_name(runtime, type, name, sizeof name) &&
                    strcmp(name, "dict") != 0;
         i++) {
        if (!strcmp(name, "collections.OrderedDict"))
            return true;
        type = pp_read_word(runtime->heap, type + runtime->layout.callback.base_type);
    }
    return false;
}

/* An OrderedDict's order is that of a list, whose head follows the last field of a dict. */
static void read_in_order(const struct pp_dict *dict, uint64_t object, uint64_t *position,
                          struct contents *contents)
{
    const struct pp_runtime *runtime = dict->runtime;
    struct {
        uint64_t key, hash, next;
    } node = {.next = pp_read_word(runtime->heap, object + runtime->layout.dict.values + 8)};
    size_t listed = 0, found = 0;
    while (listed < MAX_ITEMS && node.next && pp_read(runtime->heap, node.next, &node, sizeof node))
        contents->keys[listed++] = node.key;
    for (uint64_t key, value; found < listed && pp_dict_next(dict, position, &key, &value);)
        for (size_t i = 0; i < listed; i++)
            if (contents->keys[i] == key) {
                contents->items[i] = value;
                found++;
            }
    while (contents->count < listed && contents->items[contents->count])
        contents->count++;
}

static bool read_dict(struct printer *printer, uint64_t object, struct contents *contents)
{
    const struct pp_runtime *runtime = printer->runtime;
    struct pp_dict dict;
    if (!pp_dict_open(runtime, object, &dict))
        return false;
    dict.entry_count = MIN(dict.entry_count, printer->slots_left);
    contents->total = pp_read_word(runtime->heap, object + runtime->layout.value.dict_size);
    uint64_t position = 0;
    if (is_ordered_dict(runtime, object))
        read_in_order(&dict, object, &position, contents);
    else
        while (contents->count < MIN(contents->total, MAX_ITEMS) &&
               pp_dict_next(&dict, &position, &contents->keys[contents->count],
                            &contents->items[contents->count]))
            contents->count++;
    printer->slots_left -= position;
    return true;
}

static bool read_set(struct printer *printer, uint64_t object, struct contents *contents)
{
    const struct pp_memory *heap = printer->runtime->heap;
    const struct pp_layout *layout = &printer->runtime->layout;
    struct {
        uint64_t key;
        int64_t hash; /* -1 where an item was removed. */
    } batch[256];
    const uint64_t table = pp_read_word(heap, object + layout->value.set_table);
    const uint64_t slots =
        MIN(pp_read_word(heap, object + layout->value.set_mask) + 1, printer->slots_left);
    contents->total = pp_read_word(heap, object + layout->value.set_size);
    uint64_t slot = 0;
    for (; slot < slots && contents->count < MIN(contents->total, MAX_ITEMS); slot++) {
        const size_t i = slot % PP_COUNT(batch);
        if (!i && !pp_read(heap, table + slot * sizeof *batch, batch,
                           MIN(slots - slot, PP_COUNT(batch)) * sizeof *batch))
            break;
        if (batch[i].key && batch[i].hash != -1)
            contents->items[contents->count++] = batch[i].key;
    }
    printer->slots_left -= slot;
    return true;
}

static void put_object(struct printer *printer, uint64_t object);

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it.
static bool put_contents(struct printer *printer, uint64_t object, const struct contents *contents)
{
    bool is_cycle = false;
    for (int i = 0; i < printer->depth; i++)
        is_cycle |= printer->containers[i] == object;
    put(printer, "%c", contents->brackets[0]);
    size_t shown = 0;
    if (!is_cycle && printer->depth < MAX_DEPTH) {
        printer->containers[printer->depth++] = object;
        for (; shown < contents->count && printer->length < ENOUGH; shown++) {
            put(printer, "%s", shown ? ", " : "");
            if (contents->keys[shown]) {
                put_object(printer, contents->keys[shown]);
                put(printer, ": ");
            }
            put_object(printer, contents->items[shown]);
        }
        printer->depth--;
    }
    if (shown < contents->total && !is_cycle)
        put(printer, "%s...%" PRIu64 " more", shown ? ", " : "", contents->total - shown);
    else if (shown < contents->total)
        put(printer, "...");
    else if (shown == 1 && contents->brackets[0] == '(')
        put(printer, ",");
    put(printer, "%c", contents->brackets[1]);
    return true;
}

/* For the types that the flags give away, in their subclasses too. */
static bool put_flagged(struct printer *printer, uint64_t object, uint64_t flags)
{
    const struct pp_runtime *runtime = printer->runtime;
    const struct pp_layout *layout = &runtime->layout;
    struct contents contents = {.brackets = flags & PP_LIST ? "[]" : flags & PP_DICT ? "{}" : "()"};
    if (flags & PP_INT)
        return put_int(printer, object, false);
    if (flags & PP_STR)
        return put_str(printer, object);
    if (flags & PP_BYTES)
        return put_bytes(printer, object, object + layout->bytes.data);
    if (flags & PP_DICT)
        return read_dict(printer, object, &contents) && put_contents(printer, object, &contents);
    const uint64_t items = flags & PP_LIST
                               ? pp_read_word(runtime->heap, object + layout->value.list_items)
                               : object + layout->value.tuple_items;
    return flags & (PP_LIST | PP_TUPLE) && read_sequence(runtime, object, items, &contents) &&
           put_contents(printer, object, &contents);
}

static bool put_value(struct printer *printer, uint64_t object, const char *type, uint64_t flags)
{
    const struct pp_runtime *runtime = printer->runtime;
    const char *builtin = flags & PP_HEAP_TYPE ? "" : type; /* A class can have any name. */
    if (!strcmp(builtin, "NoneType")) {
        put(printer, "None");
        return true;
    }
    if (!strcmp(builtin, "bool"))
        return put_int(printer, object, true);
    if (!strcmp(builtin, "float"))
        return put_float(printer, object);

    static const char *const LITERALS[] = {"int", "str", "bytes", "list", "tuple", "dict"};
    for (size_t i = 0; i < PP_COUNT(LITERALS); i++)
        if (!strcmp(builtin, LITERALS[i]))
            return put_flagged(printer, object, flags);
    struct contents set = {.brackets = "{}"};
    const bool is_set = !strcmp(builtin, "set") || !strcmp(builtin, "frozenset");
    if (is_set && !read_set(printer, object, &set))
        return false;
    if (set.total && !strcmp(builtin, "set"))
        return put_contents(printer, object, &set);

    put(printer, "%s(", type);
    bool known;
    if (is_set)
        known = !set.total || put_contents(printer, object, &set);
    else if (!strcmp(builtin, "bytearray"))
        known = put_bytes(printer, object,
                          pp_read_word(runtime->heap, object + runtime->layout.value.array_start));
    else
        known = put_flagged(printer, object, flags);
    put(printer, ")");
    return known;
}

static void put_object(struct printer *printer, uint64_t object)
{
    const struct pp_runtime *runtime = printer->runtime;
    const uint64_t type = pp_type_of(runtime, object);
    const size_t start = printer->length;
    char name[MAX_TYPE_NAME];
    if (!type || !pp_read_type_name(runtime, type, name, sizeof name)) {
        put(printer, "<unreadable>");
    } else if (!put_value(printer, object, name,
                          pp_read_word(runtime->heap, type + runtime->layout.type.flags))) {
        printer->length = start;
        put(printer, "<%s at 0x%" PRIx64 ">", name, object);
    }
}
// NOLINTEND(misc-no-recursion)

char *pp_repr(const struct pp_runtime *runtime, uint64_t object)
{
    struct printer printer = {.runtime = runtime, .slots_left = MAX_SCANNED};
    put_object(&printer, object);
    return pp_strdup(printer.text);
}
