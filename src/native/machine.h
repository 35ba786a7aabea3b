/* What unwinding needs to know about the processor. Each architecture has one small file. */
#pragma once

#include <sys/user.h>

#include "proc/memory.h"

enum { PP_MAX_REGISTERS = 33 };

/* Numbered as libunwind numbers them. */
struct pp_registers {
    uint64_t values[PP_MAX_REGISTERS];
    uint64_t known; /* A bit for each. */
};

/* The registers that are followed from a frame to its caller. arm64's spare one is its link
 * register, in which a function that calls no other keeps its return address. */
enum { PP_STACK_POINTER, PP_PROGRAM_COUNTER, PP_FRAME_POINTER, PP_SPARE_REGISTER, PP_CARRIED };
extern const int pp_carried_registers[PP_CARRIED];

/* How far below its stack pointer a function may keep data. */
enum { PP_RED_ZONE = 128 };

struct pp_registers pp_registers_of_stop(const struct user_regs_struct *stopped);

enum pp_interruption {
    PP_NO_CALL_INTERRUPTED,
    PP_CALL_RESTARTS, /* The thread was about to sleep, and will not notice the stop. */
    PP_CALL_FAILS,    /* With EINTR. */
};

enum pp_interruption pp_interruption_of_stop(const struct user_regs_struct *stopped,
                                             const struct pp_memory *code);

/* Whether a stop makes this system call fail, or write only part of its data, if it sleeps. */
bool pp_call_is_fragile(long number);

/* A return address as it was before pointer authentication signed it. */
uint64_t pp_without_signature(uint64_t address);

/* Whether the instruction before `address` can be a call. */
bool pp_follows_call(const struct pp_memory *code, uint64_t address);

/* How many bytes the function's prologue reserves below the registers that it saves. */
uint32_t pp_size_of_locals(const struct pp_memory *code, struct pp_range function);

/* What a frame pointer points at: the caller's frame pointer, then the return address. */
enum { PP_FRAME_RECORD_SIZE = 16 };

/* On x86-64 that record ends a frame, and so tells the caller's stack pointer. On arm64 it can lie
 * anywhere, and GCC starts a frame with it. */
#ifdef __aarch64__
enum { PP_RECORD_ENDS_FRAME = false };
#else
enum { PP_RECORD_ENDS_FRAME = true };
#endif
