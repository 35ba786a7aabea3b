/* Python's built-in objects, read from a target. Any address may be garbage. */
#pragma once

#include "proc/peek.h"
#include "python/runtime.h"

/* Bits of tp_flags, fixed by the stable ABI, that mark a built-in type and its subclasses. */
enum pp_builtin {
    PP_INT = 1 << 24,
    PP_LIST = 1 << 25,
    PP_TUPLE = 1 << 26,
    PP_BYTES = 1 << 27,
    PP_STR = 1 << 28,
    PP_DICT = 1 << 29,
};
enum { PP_HEAP_TYPE = 1 << 9 }; /* Another bit: a class made at run time, which can be freed. */

/* 0 if unreadable. */
uint64_t pp_type_of(const struct pp_runtime *runtime, uint64_t object);

/* Copies the first `size` bytes of an object and some more, if it is an instance of that type. */
bool pp_read_header(const struct pp_runtime *runtime, uint64_t object, enum pp_builtin builtin,
                    struct pp_peek *header, size_t size);

/* The tp_name of a type, such as "int" or "_asyncio.Task", cut to fit. Its bytes are unchecked. */
bool pp_read_type_name(const struct pp_runtime *runtime, uint64_t type, char *name,
                       size_t capacity);

/* False also for an int that does not fit. */
bool pp_read_int(const struct pp_runtime *runtime, uint64_t object, int64_t *value);

/* Whether a str equals `ascii`, of at most PP_NAME_LIMIT characters. Takes one read. */
enum { PP_NAME_LIMIT = 128 };
bool pp_str_equals(const struct pp_runtime *runtime, uint64_t object, const char *ascii);

/* A str as valid UTF-8 with no NUL inside, cut at a character to fit `capacity`. Lone surrogates
 * that stand for undecodable bytes are written as \xNN, as is NUL; other surrogates as \uNNNN. */
bool pp_read_str(const struct pp_runtime *runtime, uint64_t object, char *text, size_t capacity);

/* The same as it stands between single quotes in Python code. `cut` tells that there is more. */
bool pp_read_str_literal(const struct pp_runtime *runtime, uint64_t object, char *text,
                         size_t capacity, bool *cut);

/* One byte of such a literal, with no NUL after it. Returns its length. */
enum { PP_MAX_ENCODED = 8 };
size_t pp_escape_byte(uint8_t byte, char encoded[PP_MAX_ENCODED]);

/* The contents of a bytes object, which the caller frees; NULL if unreadable or over `limit`. */
uint8_t *pp_read_bytes(const struct pp_runtime *runtime, uint64_t object, size_t limit,
                       size_t *size);
