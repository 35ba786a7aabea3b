#include "native/screening.h"

#include "base/containers.h"

enum { COPY_REGISTER = 0x09, SIGNING_MARK = 0x2d, MAX_PROGRAM = 1 << 18, MAX_MARKS = 1024 };

/* DWARF's operands: so many bytes, a `v`ariable-length number, or a `b`lock. NULL for an opcode
 * that libunwind might take to be of another length. */
static const char *operands_of(uint8_t opcode)
{
    static const char *const OPERANDS[0x40] = {
        [0x00] = "",  [0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "vv", [0x06] = "v",
        [0x07] = "v", [0x08] = "v",  [0x09] = "vv", [0x0a] = "",   [0x0b] = "",   [0x0c] = "vv",
        [0x0d] = "v", [0x0e] = "v",  [0x0f] = "b",  [0x10] = "vb", [0x11] = "vv", [0x12] = "vv",
        [0x13] = "v", [0x16] = "vb", [0x2d] = "",   [0x2e] = "v",  [0x2f] = "vv",
    };
    return opcode < 0x40 ? OPERANDS[opcode] : opcode >> 6 == 2 ? "v" : "";
}

/* A byte at a time, so that each page is copied once and libunwind sees the same. */
static uint8_t take_byte(struct pp_snapshot *pages, uint64_t *at)
{
    const uint8_t *byte = pp_snapshot_view(pages, (*at)++, 1);
    return byte ? *byte : 0;
}

/* False if it is longer than any that a compiler writes. */
static bool take_operand(struct pp_snapshot *pages, uint64_t *at, char kind, uint64_t *value)
{
    *value = 0;
    if (kind != 'v' && kind != 'b') {
        *at += (uint64_t)(kind - '0');
        return true;
    }
    for (int shift = 0; shift < 35; shift += 7) {
        uint8_t byte = take_byte(pages, at);
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *at += kind == 'b' ? *value : 0;
            return true;
        }
    }
    return false;
}

bool pp_screen_program(struct pp_snapshot *pages, struct pp_range program,
                       uint64_t highest_register, uint64_t **marks)
{
    if (program.size > MAX_PROGRAM)
        return false;
    for (uint64_t at = program.address, last = 0; at - program.address < program.size;) {
        uint8_t opcode = take_byte(pages, &at);
        const char *kind = operands_of(opcode);
        if (!kind || arrlen(*marks) > MAX_MARKS)
            return false;
        if (opcode == SIGNING_MARK)
            arrput(*marks, at - 1);
        for (; *kind; kind++)
            if (!take_operand(pages, &at, *kind, &last))
                return false;
        if (opcode == COPY_REGISTER && last > highest_register)
            return false;
    }
    return true;
}

uint64_t pp_without_signing_marks(const uint64_t *marks, uint64_t address, uint64_t word)
{
    PP_EACH (mark, marks)
        if (*mark - address < sizeof word)
            word &= ~(UINT64_C(0xff) << 8 * (*mark - address));
    return word;
}
