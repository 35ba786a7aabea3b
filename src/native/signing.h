/* With arm64's pointer authentication, call frame information marks where a function signs its
 * return address. libunwind before 1.7 gives up at such a mark, and pyprof has no use for it: it
 * strips every return address. So the marks are hidden from libunwind. */
#pragma once

#include "proc/snapshot.h"

/* An array of the marks' addresses in a program of call frame instructions. */
uint64_t *pp_signing_marks(struct pp_snapshot *pages, struct pp_range program);

/* The word that was read at `address`, with each mark in it made an instruction that is skipped. */
uint64_t pp_without_signing_marks(const uint64_t *marks, uint64_t address, uint64_t word);
