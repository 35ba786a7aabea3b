/* Files that the assembler copies into the program. The Makefile must name them as prerequisites.
 */
#pragma once

/* Defines `name`, the file's bytes and then a zero, and `name_end`, where that zero is. */
#define PP_EMBED(name, path)                                                                       \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n" #name "_end: .byte 0\n"      \
            ".popsection");                                                                        \
    extern const char __attribute__((visibility("hidden"))) name[], name##_end[]
