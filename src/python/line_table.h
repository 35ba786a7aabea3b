/* CPython's tables from an instruction to its source line. */
#pragma once

#include <stddef.h>

#include "python/layout.h"

/* `offset` is in bytes into the bytecode, and negative in a frame that has not started, which is
 * on `first_line`. An instruction that has no line of its own gets that of the one before it. */
int32_t pp_line_at(enum pp_line_format format, const uint8_t *table, size_t size,
                   int32_t first_line, int32_t offset);
