#include "cmd/messages.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/resource.h"
#include "base/text.h"

void report_line(const char *text)
{
    PP_AUTO(pp_drop_memory) char *message = pp_text_scrub(text);
    fprintf(stderr, "pyprof: %s\n", message);
}

void report_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PP_AUTO(pp_drop_memory) char *text = pp_vformat(format, arguments);
    va_end(arguments);
    report_line(text);
}

int report_error(const struct pp_error *error)
{
    report_line(error->message);
    return EXIT_FAILURE;
}

int report_refusal(const struct pp_error *error)
{
    report_line(error->message);
    return error->kind == PP_ERROR_INPUT ? EXIT_USAGE : EXIT_FAILURE;
}

bool finish_output(struct pp_error *error)
{
    return (!fflush(stdout) && !ferror(stdout)) ||
           pp_fail(error, PP_ERROR_SYSTEM, "cannot write to standard output: %s", strerror(errno));
}
