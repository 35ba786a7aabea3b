#include "native/machine.h"

#ifdef __aarch64__

#include <errno.h>
#include <libunwind.h>
#include <signal.h>
#include <ucontext.h>

#include "native/rule.h"

#define SYSTEM_CALL 0xd4000001 /* svc #0 */

const int pp_carried_registers[PP_CARRIED] = {UNW_AARCH64_SP, UNW_AARCH64_PC, UNW_AARCH64_X29,
                                              UNW_AARCH64_X30};

struct pp_registers pp_registers_of_stop(const struct user_regs_struct *stopped)
{
    struct pp_registers registers = {.known = (UINT64_C(2) << UNW_AARCH64_PC) - 1};
    memcpy(registers.values, stopped->regs, sizeof stopped->regs);
    registers.values[UNW_AARCH64_SP] = stopped->sp;
    registers.values[UNW_AARCH64_PC] = stopped->pc;
    return registers;
}

/* Before the stop the kernel has forgotten the call, and moved back onto one that will restart. */
enum pp_interruption pp_interruption_of_stop(const struct user_regs_struct *stopped,
                                             const struct pp_memory *code)
{
    uint32_t around[2];
    if (!pp_read(code, stopped->pc - sizeof *around, around, sizeof around))
        return PP_NO_CALL_INTERRUPTED;
    if (around[0] == SYSTEM_CALL && (int64_t)stopped->regs[0] == -EINTR)
        return PP_CALL_FAILS;
    return around[1] == SYSTEM_CALL ? PP_CALL_RESTARTS : PP_NO_CALL_INTERRUPTED;
}

/* Which bits hold the signature depends on the kernel's address size, so the processor is asked.
 * One without pointer authentication skips this instruction. */
uint64_t pp_without_signature(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link)); /* xpaclri */
    return link;
}

bool pp_follows_call(const struct pp_memory *code, uint64_t address)
{
    uint32_t before;
    return address % sizeof before == 0 &&
           pp_read(code, address - sizeof before, &before, sizeof before) &&
           ((before & 0xfc000000) == 0x94000000 || /* bl */
            (before & 0xfefff000) == 0xd63f0000);  /* blr, with or without authentication */
}

/* GCC keeps its locals above the frame record, and an inner frame has nearly always saved the
 * frame pointer anyway. */
uint32_t pp_size_of_locals(const struct pp_memory *code, struct pp_range function)
{
    (void)code, (void)function;
    return 0;
}

/* A handler returns to two instructions that no call precedes. */
static bool returns_from_signal(const struct pp_memory *code, uint64_t address)
{
    uint32_t words[2];
    return pp_read(code, (address + 1) & ~UINT64_C(3), words, sizeof words) &&
           words[0] == 0xd2801168 && words[1] == SYSTEM_CALL; /* mov x8, #SYS_rt_sigreturn */
}

/* An entry of the PLT is: [bti c], adrp x16, ldr x17, add x16, [autia1716], br x17. */
static bool is_in_plt(const struct pp_memory *code, uint64_t address)
{
    enum { HERE = 5, WORDS = 2 * HERE + 1 };
    const uint32_t landing_pad = 0xd503245f, jump = 0xd61f0220, push = 0xa9bf7bf0;
    uint32_t words[WORDS];
    if (!pp_read(code, address - HERE * sizeof *words, words, sizeof words))
        return false;
    for (int start = 1; start <= HERE + (words[HERE] == landing_pad); start++) {
        int end = start + (words[start + 3] == jump ? 3 : 4);
        if ((words[start] & 0x9f00001f) == 0x90000010 && words[end] == jump && end >= HERE)
            return words[start - 1] != push; /* The table's head, which moves the stack pointer. */
    }
    return false;
}

#define SAVED(field)                                                                               \
    {                                                                                              \
        UNW_AARCH64_SP, sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.field)                \
    }

struct pp_rule pp_rule_of_stub(const struct pp_memory *code, uint64_t address)
{
    enum { LOAD = PP_MAX_REGISTERS };
    if (returns_from_signal(code, address))
        return (struct pp_rule){
            .kind = PP_RULE_SIGNALLED,
            .load_count = 4,
            .loads = {SAVED(sp), SAVED(pc), SAVED(regs[29]), SAVED(regs[30])},
            .caller = {{LOAD, 0}, {LOAD + 1, 0}, {LOAD + 2, 0}, {LOAD + 3, 0}},
        };
    if (address % sizeof(uint32_t) || !is_in_plt(code, address))
        return (struct pp_rule){.kind = PP_RULE_NONE};
    return (struct pp_rule){
        .kind = PP_RULE_CALLED,
        .caller = {{UNW_AARCH64_SP, 0}, {UNW_AARCH64_X30, 0}, {UNW_AARCH64_X29, 0}, {PP_NO_SOURCE}},
    };
}

#endif
