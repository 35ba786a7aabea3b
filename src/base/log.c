#include "base/log.h"

#include "base/resource.h"

void pp_log(pp_logger *logger, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PP_AUTO(pp_drop_memory) char *line = pp_vformat(format, arguments);
    va_end(arguments);
    logger(line);
}
