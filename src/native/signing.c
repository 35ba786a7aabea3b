#include "native/signing.h"

#include <sys/param.h>

#include "base/containers.h"

enum { MARK = 0x2d, MAX_PROGRAM = 1 << 16, MAX_MARKS = 1024 };

/* DWARF's operands, by opcode: so many bytes, a `v`ariable-length number, or a `b`lock. */
static const char *operands_of(uint8_t opcode)
{
    static const char OPERANDS[0x40][3] = {
        [0x01] = "4",  [0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "vv", [0x06] = "v",
        [0x07] = "v",  [0x08] = "v",  [0x09] = "vv", [0x0c] = "vv", [0x0d] = "v",  [0x0e] = "v",
        [0x0f] = "b",  [0x10] = "vb", [0x11] = "vv", [0x12] = "vv", [0x13] = "v",  [0x14] = "vv",
        [0x15] = "vv", [0x16] = "vb", [0x2e] = "v",  [0x2f] = "vv",
    };
    return opcode < 0x40 ? OPERANDS[opcode] : opcode >> 6 == 2 ? "v" : "";
}

static size_t skip_operand(const uint8_t *bytes, size_t size, size_t at, char kind)
{
    if (kind != 'v' && kind != 'b')
        return at + (size_t)(kind - '0');
    size_t value = 0;
    bool more = true;
    for (int shift = 0; more && at < size; shift = MIN(shift + 7, 21), at++) {
        value |= (size_t)(bytes[at] & 0x7f) << shift;
        more = bytes[at] & 0x80;
    }
    return kind == 'b' ? at + value : at;
}

uint64_t *pp_signing_marks(struct pp_snapshot *pages, struct pp_range program)
{
    uint64_t *marks = NULL;
    size_t size = MIN(program.size, MAX_PROGRAM);
    const uint8_t *bytes = size ? pp_snapshot_view(pages, program.address, size) : NULL;
    for (size_t at = 0; bytes && at < size && arrlen(marks) < MAX_MARKS;) {
        if (bytes[at] == MARK)
            arrput(marks, program.address + at);
        for (const char *kind = operands_of(bytes[at++]); *kind; kind++)
            at = skip_operand(bytes, size, at, *kind);
    }
    return marks;
}

uint64_t pp_without_signing_marks(const uint64_t *marks, uint64_t address, uint64_t word)
{
    PP_EACH (mark, marks)
        if (*mark - address < sizeof word)
            word &= ~(UINT64_C(0xff) << 8 * (*mark - address));
    return word;
}
