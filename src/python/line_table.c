/* The formats are described in CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
 * Lines are summed without a sign, so that a garbled table wraps around instead of overflowing. */
#include "python/line_table.h"

/* Pairs of steps: how far the next line's first instruction is, and how far that line. */
static uint32_t from_lnotab(const uint8_t *table, size_t size, uint32_t line, int64_t offset)
{
    for (size_t i = 0; i + 1 < size && (offset -= table[i]) >= 0; i += 2)
        line += (int8_t)table[i + 1];
    return line;
}

/* Pairs of a range's length and the step to its line. */
static uint32_t from_ranges(const uint8_t *table, size_t size, uint32_t line, int64_t offset)
{
    enum { NO_LINE = -128 };
    for (size_t i = 0; i + 1 < size && offset >= 0; i += 2) {
        if ((int8_t)table[i + 1] != NO_LINE)
            line += (int8_t)table[i + 1];
        offset -= table[i];
    }
    return line;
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
static uint32_t from_locations(const uint8_t *table, size_t size, uint32_t line, int64_t offset)
{
    enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, CODE_UNIT = 2 };
    for (size_t i = 0; i < size && offset >= 0; i++) {
        if (!(table[i] & 0x80))
            continue;
        const unsigned kind = table[i] >> 3 & 15;
        if (kind == NO_COLUMNS || kind == LONG_FORM)
            line += signed_varint(table + i + 1, size - i - 1);
        else if (kind >= ONE_LINE && kind < NO_COLUMNS)
            line += kind - ONE_LINE;
        offset -= (int64_t)((table[i] & 7) + 1) * CODE_UNIT;
    }
    return line;
}

int32_t pp_line_at(enum pp_line_format format, const uint8_t *table, size_t size,
                   int32_t first_line, int32_t offset)
{
    switch (format) {
    case PP_LINES_LNOTAB:
        return (int32_t)from_lnotab(table, size, first_line, offset);
    case PP_LINES_RANGES:
        return (int32_t)from_ranges(table, size, first_line, offset);
    default:
        return (int32_t)from_locations(table, size, first_line, offset);
    }
}
