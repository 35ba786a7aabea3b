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
    MAX_STRING = 80,   /* Bytes of one literal. */
    ENOUGH = 200,      /* No further item starts beyond this length. */
    MAX_SCANNED = 256, /* Slots of a hash table, any number of which may be vacant. */
    MAX_TYPE_NAME = 64,
};

struct printer {
    const struct pp_runtime *runtime;
    char text[1024];
    size_t length;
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

static bool put_str(struct printer *printer, uint64_t object)
{
    char text[MAX_STRING + 1];
    bool cut;
    if (!pp_read_str_literal(printer->runtime, object, text, sizeof text, &cut))
        return false;
    put(printer, "'%s'%s", text, cut ? "..." : "");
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

static bool read_dict(const struct pp_runtime *runtime, uint64_t object, struct contents *contents)
{
    struct pp_dict dict;
    if (!pp_dict_open(runtime, object, &dict))
        return false;
    dict.entry_count = MIN(dict.entry_count, MAX_SCANNED);
    contents->total = pp_read_word(runtime->heap, object + runtime->layout.value.dict_size);
    for (uint64_t position = 0; contents->count < MAX_ITEMS &&
                                pp_dict_next(&dict, &position, &contents->keys[contents->count],
                                             &contents->items[contents->count]);)
        contents->count++;
    return true;
}

static bool read_set(const struct pp_runtime *runtime, uint64_t object, struct contents *contents)
{
    const struct pp_layout *layout = &runtime->layout;
    struct {
        uint64_t key;
        int64_t hash; /* -1 where an item was removed. */
    } table[MAX_SCANNED];
    const size_t slots =
        MIN(pp_read_word(runtime->heap, object + layout->value.set_mask), MAX_SCANNED - 1) + 1;
    if (!pp_read(runtime->heap, pp_read_word(runtime->heap, object + layout->value.set_table),
                 table, slots * sizeof *table))
        return false;
    contents->total = pp_read_word(runtime->heap, object + layout->value.set_size);
    for (size_t i = 0; i < slots && contents->count < MAX_ITEMS; i++)
        if (table[i].key && table[i].hash != -1)
            contents->items[contents->count++] = table[i].key;
    return true;
}

static void put_object(struct printer *printer, uint64_t object);

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it.
static bool put_contents(struct printer *printer, uint64_t object, const struct contents *contents)
{
    bool enter = printer->depth < MAX_DEPTH;
    for (int i = 0; i < printer->depth; i++)
        enter &= printer->containers[i] != object;
    put(printer, "%c", contents->brackets[0]);
    size_t shown = 0;
    if (enter) {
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
    if (shown < contents->total && enter)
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
        return read_dict(runtime, object, &contents) && put_contents(printer, object, &contents);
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
    if (is_set && !read_set(runtime, object, &set))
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
    struct printer printer = {.runtime = runtime};
    put_object(&printer, object);
    return pp_strdup(printer.text);
}
