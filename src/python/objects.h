/* Python's built-in objects, read from a target. Any address may be garbage. */
#pragma once

#include "python/runtime.h"

/* A str as valid UTF-8 with no NUL inside, cut at a character to fit `capacity`. Lone surrogates
 * that stand for undecodable bytes are written as \xNN. */
bool pp_read_str(const struct pp_runtime *runtime, uint64_t object, char *text, size_t capacity);

/* The contents of a bytes object, which the caller frees; NULL if unreadable or over `limit`. */
uint8_t *pp_read_bytes(const struct pp_runtime *runtime, uint64_t object, size_t limit,
                       size_t *size);
