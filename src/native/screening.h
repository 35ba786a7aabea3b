/* A look at call frame instructions before libunwind runs them, for two things that version 1.6
 * cannot take. It uses a register's number as an index unchecked. And it gives up at the marks
 * where arm64 code signs its return address, which pyprof does not need: it strips every one. */
#pragma once

#include "proc/snapshot.h"

/* Returns whether libunwind may run the program. Adds the marks' addresses to the array `marks`. */
bool pp_screen_program(struct pp_snapshot *pages, struct pp_range program,
                       uint64_t highest_register, uint64_t **marks);

/* The word that was read at `address`, with each mark in it made an instruction that is skipped. */
uint64_t pp_without_signing_marks(const uint64_t *marks, uint64_t address, uint64_t word);
