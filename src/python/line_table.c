/* The formats are described in CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
 * Lines are summed without a sign, so that a garbled table wraps around instead of overflowing. */
#include "python/line_table.h"

#include "base/containers.h"

enum { MARK_INTERVAL = 1024 };

/* Each decoder goes on from `at` until it has passed `offset`, or has come to byte `end`. */
struct search {
    const uint8_t *table;
    size_t size, end;
    int64_t offset;
};

/* Pairs of steps: how far the next line's first instruction is, and how far that line. */
static struct pp_line_mark from_lnotab(struct search search, struct pp_line_mark at)
{
    for (;
         at.position + 1 < search.end && (at.offset += search.table[at.position]) <= search.offset;
         at.position += 2)
        at.lines += (int8_t)search.table[at.position + 1];
    return at;
}

/* Pairs of a range's length and the step to its line. */
static struct pp_line_mark from_ranges(struct search search, struct pp_line_mark at)
{
    enum { NO_LINE = -128 };
    for (; at.position + 1 < search.end && at.offset <= search.offset; at.position += 2) {
        const uint8_t *pair = search.table + at.position;
        if ((int8_t)pair[1] != NO_LINE)
            at.lines += (int8_t)pair[1];
        at.offset += pair[0];
    }
    return at;
}

/* Six bits a byte, lowest first; the sign is the lowest bit of the whole. */
static uint32_t signed_varint(const uint8_t *bytes, size_t size)
{
    uint32_t value = 0;
    for (size_t i = 0; i < size && i < 6; i++) {
        value |= (uint32_t)(bytes[i] & 0x3f) << 6 * i;
        if (!(bytes[i] & 0x40))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Entries of varying size. Only the first byte of each has its top bit set. */
static struct pp_line_mark from_locations(struct search search, struct pp_line_mark at)
{
    enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, CODE_UNIT = 2 };
    for (; at.position < search.end && at.offset <= search.offset; at.position++) {
        const uint8_t *entry = search.table + at.position;
        if (!(*entry & 0x80))
            continue;
        const unsigned kind = *entry >> 3 & 15;
        if (kind == NO_COLUMNS || kind == LONG_FORM)
            at.lines += signed_varint(entry + 1, search.size - at.position - 1);
        else if (kind >= ONE_LINE && kind < NO_COLUMNS)
            at.lines += kind - ONE_LINE;
        at.offset += (int64_t)((*entry & 7) + 1) * CODE_UNIT;
    }
    return at;
}

static struct pp_line_mark decode(enum pp_line_format format, struct search search,
                                  struct pp_line_mark at)
{
    switch (format) {
    case PP_LINES_LNOTAB:
        return from_lnotab(search, at);
    case PP_LINES_RANGES:
        return from_ranges(search, at);
    default:
        return from_locations(search, at);
    }
}

struct pp_line_mark *pp_line_marks(enum pp_line_format format, const uint8_t *table, size_t size)
{
    struct pp_line_mark *marks = NULL, at = {0};
    for (size_t end = MARK_INTERVAL; end < size; end += MARK_INTERVAL) {
        at = decode(format, (struct search){table, size, end, INT64_MAX}, at);
        arrput(marks, at);
    }
    return marks;
}

int32_t pp_line_at(enum pp_line_format format, const uint8_t *table, size_t size,
                   const struct pp_line_mark *marks, int32_t first_line, int32_t offset)
{
    const struct pp_line_mark *mark = PP_LAST_UP_TO(marks, offset, offset);
    const struct pp_line_mark start = mark ? *mark : (struct pp_line_mark){0};
    return (int32_t)(first_line +
                     decode(format, (struct search){table, size, size, offset}, start).lines);
}
