/* One error type: a kind to branch on, and words for a person. The caller owns it. */
#pragma once

#include <stdbool.h>

enum pp_error_kind {
    PP_ERROR_NONE,
    PP_ERROR_GONE,        /* The process has exited, or has replaced its program. */
    PP_ERROR_DENIED,      /* The kernel refuses access. */
    PP_ERROR_NOT_PYTHON,  /* No running interpreter; one may still start. */
    PP_ERROR_UNSUPPORTED, /* A Python version or build whose layout we do not know. */
    PP_ERROR_INPUT,       /* A file or an option is malformed. */
    PP_ERROR_SYSTEM,
};

struct pp_error {
    enum pp_error_kind kind;
    char message[768]; /* The cause, then the next thing to try. */
};

/* Both return false, so that a failing function can end in `return pp_fail(...)`. */
bool pp_fail(struct pp_error *error, enum pp_error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "CONTEXT: " before the message. */
bool pp_error_wrap(struct pp_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
