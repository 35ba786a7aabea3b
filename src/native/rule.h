/* How to get from a frame to its caller's, at one instruction. libunwind needs many microseconds
 * for a step, so it steps only once, over symbolic registers, and we keep what it did with them. */
#pragma once

#include "native/machine.h"

enum { PP_MAX_LOADS = 6, PP_NO_SOURCE = 127 };

/* A source plus an offset. Sources are the registers, and after them the rule's own loads. */
struct pp_term {
    int32_t source : 8, offset : 24;
};

struct pp_rule {
    enum {
        PP_RULE_NONE, /* The code has no call frame information. */
        PP_RULE_CALLED,
        PP_RULE_SIGNALLED, /* The frame above was interrupted, and made no call. */
        PP_RULE_OUTERMOST,
    } kind;
    uint32_t load_count;
    struct pp_term loads[PP_MAX_LOADS]; /* Addresses of words on the stack. */
    struct pp_term caller[PP_CARRIED];
    /* From the stack pointer to where the frame pointer should point, going by the prologue. */
    uint32_t frame_pointer_distance;
};

struct pp_stack_copy {
    uint64_t start, size;
    uint8_t *bytes;
};

/* False outside the copy. */
static inline bool pp_stack_copy_word(const struct pp_stack_copy *stack, uint64_t address,
                                      uint64_t *word)
{
    uint64_t offset = address - stack->start;
    if (offset >= stack->size || stack->size - offset < sizeof *word)
        return false;
    *word = pp_u64_at(stack->bytes, (ptrdiff_t)offset);
    return true;
}

/* `index` is the address of the library's .eh_frame_hdr in `memory`. Sets `function` to the extent
 * of the function, or of its separate cold part, if there is a rule. */
struct pp_rule pp_rule_find(const struct pp_memory *memory, uint64_t index, uint64_t address,
                            struct pp_range *function);

/* For the few instructions that a linker or the kernel writes with no call frame information. */
struct pp_rule pp_rule_of_stub(const struct pp_memory *code, uint64_t address);

/* For code that keeps a frame pointer. */
struct pp_rule pp_rule_of_frame_record(void);

/* Turns a frame's registers into its caller's. Leaves them alone if it fails. */
bool pp_rule_apply(const struct pp_rule *rule, const struct pp_stack_copy *stack,
                   struct pp_registers *registers);
