/* CPython's tables from an instruction to its source line. */
#pragma once

#include <stddef.h>

#include "python/layout.h"

/* How far a table has come at one of its bytes. */
struct pp_line_mark {
    int64_t offset;
    uint32_t position, lines;
};

/* With these a lookup reads a kilobyte at most, however long the table. An array to free. */
struct pp_line_mark *pp_line_marks(enum pp_line_format format, const uint8_t *table, size_t size);

/* `offset` is in bytes into the bytecode, and negative in a frame that has not started, which is
 * on `first_line`. An instruction that has no line of its own gets that of the one before it.
 * `marks` may be NULL. */
int32_t pp_line_at(enum pp_line_format format, const uint8_t *table, size_t size,
                   const struct pp_line_mark *marks, int32_t first_line, int32_t offset);
