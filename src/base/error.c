#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool pp_fail(struct pp_error *error, enum pp_error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->kind = kind;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

bool pp_error_wrap(struct pp_error *error, const char *format, ...)
{
    const struct pp_error cause = *error;
    char context[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return pp_fail(error, cause.kind, "%s: %s", context, cause.message);
}
