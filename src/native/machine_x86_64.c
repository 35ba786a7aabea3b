#include "native/machine.h"

#ifdef __x86_64__

#include <errno.h>
#include <libunwind.h>
#include <sys/param.h>

#include "native/rule.h"

const int pp_carried_registers[PP_CARRIED] = {UNW_X86_64_RSP, UNW_X86_64_RIP, UNW_X86_64_RBP,
                                              UNW_X86_64_RBX};

struct pp_registers pp_registers_of_stop(const struct user_regs_struct *stopped)
{
    const struct user_regs_struct *r = stopped;
    return (struct pp_registers){{r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
                                  r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
                                  r->rip},
                                 (2U << UNW_X86_64_RIP) - 1};
}

enum pp_interruption pp_interruption_of_stop(const struct user_regs_struct *stopped,
                                             const struct pp_memory *code)
{
    (void)code;
    enum { FIRST_RESTART_CODE = 512, LAST_RESTART_CODE = 516 }; /* The kernel's ERESTART*. */
    uint64_t error = -stopped->rax;
    if ((int64_t)stopped->orig_rax < 0)
        return PP_NO_CALL_INTERRUPTED;
    if (error == EINTR)
        return PP_CALL_FAILS;
    return error >= FIRST_RESTART_CODE && error <= LAST_RESTART_CODE ? PP_CALL_RESTARTS
                                                                     : PP_NO_CALL_INTERRUPTED;
}

uint64_t pp_without_signature(uint64_t address)
{
    return address;
}

/* Linkers and the C library describe all of theirs. */
struct pp_rule pp_rule_of_stub(const struct pp_memory *code, uint64_t address)
{
    (void)code, (void)address;
    return (struct pp_rule){.kind = PP_RULE_NONE};
}

/* Of the indirect call that starts with these bytes, or 0. */
static int length_of_indirect_call(const uint8_t bytes[3])
{
    int mode = bytes[1] >> 6, operation = bytes[1] >> 3 & 7, operand = bytes[1] & 7;
    if (bytes[0] != 0xff || operation != 2)
        return 0;
    bool has_index = mode != 3 && operand == 4;
    bool absolute = mode == 0 && (has_index ? bytes[2] & 7 : operand) == 5;
    return 2 + has_index + (mode == 2 || absolute ? 4 : mode == 1);
}

bool pp_follows_call(const struct pp_memory *code, uint64_t address)
{
    enum { LONGEST = 7, DIRECT = 5 };
    uint8_t bytes[LONGEST + 1] = {0};
    if (!pp_read(code, address - LONGEST, bytes, LONGEST))
        return false;
    for (int length = 2; length <= LONGEST; length++)
        if (length_of_indirect_call(bytes + LONGEST - length) == length)
            return true;
    return bytes[LONGEST - DIRECT] == 0xe8;
}

uint32_t pp_size_of_locals(const struct pp_memory *code, struct pp_range function)
{
    uint8_t bytes[128];
    size_t size = MIN(function.size, sizeof bytes);
    uint32_t total = 0;
    if (!pp_read(code, function.address, bytes, size))
        return 0;
    for (size_t i = 0; i + 7 <= size; i++) {
        if (!memcmp(bytes + i, "\x48\x83\xec", 3)) /* sub $BYTE, %rsp */
            return total + bytes[i + 3];
        if (!memcmp(bytes + i, "\x48\x83\xc4\x80", 4)) /* add $-128, %rsp */
            return total + 128;
        if (memcmp(bytes + i, "\x48\x81\xec", 3) != 0) /* sub $WORD, %rsp */
            continue;
        uint32_t step = (uint32_t)pp_i32_at(bytes, (ptrdiff_t)i + 3);
        total += step;
        if (step != PP_PAGE) /* Stack clash protection takes a page at a time. */
            break;
    }
    return total;
}

#endif
