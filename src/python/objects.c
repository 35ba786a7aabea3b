#include "python/objects.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/resource.h"
#include "proc/memory_search.h"

enum { LIKELY_CONTENTS = 128 }; /* Bytes. Most paths fit. */

uint64_t pp_type_of(const struct pp_runtime *runtime, uint64_t object)
{
    return object ? pp_read_word(runtime->heap, object + runtime->layout.object.type) : 0;
}

static bool derives_from(const struct pp_runtime *runtime, uint64_t type, enum pp_builtin builtin)
{
    /* A cache, and no part of the runtime's state. */
    uint64_t *known =
        &((struct pp_runtime *)runtime)->builtin_types[__builtin_ctz(builtin / PP_INT)];
    if (!type || type == *known)
        return type;
    const uint64_t flags = pp_read_word(runtime->heap, type + runtime->layout.type.flags);
    if (flags & builtin && !(flags & PP_HEAP_TYPE))
        *known = type;
    return flags & builtin;
}

bool pp_read_header(const struct pp_runtime *runtime, uint64_t object, enum pp_builtin builtin,
                    struct pp_peek *header, size_t size)
{
    const size_t likely = builtin == PP_BYTES ? PP_MAX_PEEK : size + LIKELY_CONTENTS;
    return pp_peek(header, runtime->heap, object, size, likely) &&
           derives_from(runtime, pp_u64_at(header->bytes, runtime->layout.object.type), builtin);
}

bool pp_read_type_name(const struct pp_runtime *runtime, uint64_t type, char *name, size_t capacity)
{
    const uint64_t text = pp_read_word(runtime->heap, type + runtime->layout.type.name);
    return pp_read_c_string(runtime->heap, text, name, capacity);
}

bool pp_read_int(const struct pp_runtime *runtime, uint64_t object, int64_t *value)
{
    enum { DIGIT_BITS = 30, TAG_BITS = 3, SIGN_MASK = 3, NEGATIVE = 2 };
    const struct pp_layout *layout = &runtime->layout;
    struct pp_peek header;
    if (!pp_read_header(runtime, object, PP_INT, &header, layout->integer.digits))
        return false;
    const bool tagged = pp_has(layout->integer.tag);
    const uint64_t size =
        pp_u64_at(header.bytes, tagged ? layout->integer.tag : layout->object.item_count);
    const bool negative = tagged ? (size & SIGN_MASK) == NEGATIVE : (int64_t)size < 0;
    const uint64_t count = tagged ? size >> TAG_BITS : (negative ? -size : size);

    uint32_t digits[3];
    if (count > PP_COUNT(digits) ||
        !pp_peek_read(&header, object + layout->integer.digits, digits, count * sizeof *digits))
        return false;
    __int128 sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (__int128)digits[i] << DIGIT_BITS * i;
    return !__builtin_mul_overflow(sum, negative ? -1 : 1, value);
}

bool pp_str_equals(const struct pp_runtime *runtime, uint64_t object, const char *ascii)
{
    const struct pp_layout *layout = &runtime->layout;
    const int32_t plain = layout->str.compact_bit | layout->str.ascii_bit;
    const size_t length = strlen(ascii);
    char copy[PP_MAX_HEADER + PP_NAME_LIMIT];
    return length <= PP_NAME_LIMIT &&
           pp_read(runtime->heap, object, copy, layout->str.ascii_data + length) &&
           (pp_i32_at(copy, layout->str.state) & plain) == plain &&
           pp_u64_at(copy, layout->str.length) == length &&
           memcmp(copy + layout->str.ascii_data, ascii, length) == 0;
}

enum { MAX_CODE_POINT = 0x10ffff };

static size_t encode(uint32_t point, char encoded[PP_MAX_ENCODED])
{
    if (point == 0 || (point >= 0xdc80 && point <= 0xdcff))
        return snprintf(encoded, PP_MAX_ENCODED, "\\x%02x", point & 0xff);
    if (point >= 0xd800 && point <= 0xdfff)
        return snprintf(encoded, PP_MAX_ENCODED, "\\u%04x", point);
    const size_t size = 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        encoded[i] = (char)(0x80 | (point & 0x3f));
    encoded[0] = (char)(size == 1 ? point : 0xff00 >> size | point);
    return size;
}

size_t pp_escape_byte(uint8_t byte, char encoded[PP_MAX_ENCODED])
{
    static const char SPECIAL[] = "\\'\n\r\t", LETTERS[] = "\\'nrt";
    const char *special = byte ? strchr(SPECIAL, byte) : NULL;
    if (special)
        return snprintf(encoded, PP_MAX_ENCODED, "\\%c", LETTERS[special - SPECIAL]);
    return snprintf(encoded, PP_MAX_ENCODED, byte < ' ' || byte > '~' ? "\\x%02x" : "%c", byte);
}

static size_t encode_literal(uint32_t point, char encoded[PP_MAX_ENCODED])
{
    if (point <= 0xa0)
        return pp_escape_byte(point, encoded);
    if (point >= 0xd800 && point <= 0xdfff)
        return snprintf(encoded, PP_MAX_ENCODED, "\\u%04x", point);
    return encode(point, encoded);
}

struct characters {
    uint64_t address, count;
    uint32_t width, highest;
    struct pp_peek header;
};

static bool locate_characters(const struct pp_runtime *runtime, uint64_t object,
                              struct characters *characters)
{
    const struct pp_layout *layout = &runtime->layout;
    const char *header = characters->header.bytes;
    if (!pp_read_header(runtime, object, PP_STR, &characters->header, layout->str.ascii_data))
        return false;
    const uint32_t state = pp_i32_at(header, layout->str.state);
    const bool ascii = state & layout->str.ascii_bit;
    characters->address = object + (ascii ? layout->str.ascii_data : layout->str.compact_data);
    characters->count = pp_u64_at(header, layout->str.length);
    characters->width = state / layout->str.width_bit & 7;
    characters->highest = ascii ? 0x7f : MAX_CODE_POINT;
    if (!(state & layout->str.compact_bit))
        characters->address = pp_read_word(runtime->heap, object + layout->str.compact_data);
    return (int64_t)characters->count >= 0 &&
           (characters->width == 1 || characters->width == 2 || characters->width == 4);
}

static bool read_encoded(const struct pp_runtime *runtime, uint64_t object,
                         size_t (*encoder)(uint32_t, char[PP_MAX_ENCODED]), char *text,
                         size_t capacity, bool *cut)
{
    struct characters characters;
    if (capacity == 0 || !locate_characters(runtime, object, &characters))
        return false;
    const size_t width = characters.width, total = MIN(characters.count, capacity - 1) * width;
    uint8_t batch[1024];
    size_t size = 0, done = 0;
    for (; done < total; done += width) {
        if (done % sizeof batch == 0 && !pp_peek_read(&characters.header, characters.address + done,
                                                      batch, MIN(total - done, sizeof batch)))
            return false;
        uint32_t point = 0;
        memcpy(&point, batch + done % sizeof batch, width);
        if (point > characters.highest)
            return false;
        char encoded[PP_MAX_ENCODED];
        const size_t step = encoder(point, encoded);
        if (size + step >= capacity)
            break;
        memcpy(text + size, encoded, step);
        size += step;
    }
    text[size] = '\0';
    *cut = done / width < characters.count;
    return true;
}

bool pp_read_str(const struct pp_runtime *runtime, uint64_t object, char *text, size_t capacity)
{
    return read_encoded(runtime, object, encode, text, capacity, &(bool){false});
}

bool pp_read_str_literal(const struct pp_runtime *runtime, uint64_t object, char *text,
                         size_t capacity, bool *cut)
{
    return read_encoded(runtime, object, encode_literal, text, capacity, cut);
}

uint8_t *pp_read_bytes(const struct pp_runtime *runtime, uint64_t object, size_t limit,
                       size_t *size)
{
    const struct pp_layout *layout = &runtime->layout;
    struct pp_peek header;
    if (!pp_read_header(runtime, object, PP_BYTES, &header, layout->bytes.data))
        return NULL;
    *size = pp_u64_at(header.bytes, layout->object.item_count);
    if (*size > limit)
        return NULL;
    uint8_t *bytes = pp_alloc(*size + 1);
    if (pp_peek_read(&header, object + layout->bytes.data, bytes, *size))
        return bytes;
    free(bytes);
    return NULL;
}
