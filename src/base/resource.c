#include "base/resource.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void pp_out_of_memory(void)
{
    fputs("pyprof: out of memory\n", stderr);
    _exit(1);
}

static void *or_exit(void *block)
{
    if (!block)
        pp_out_of_memory();
    return block;
}

void *pp_alloc(size_t size)
{
    return or_exit(calloc(1, size ? size : 1));
}

void *pp_realloc(void *block, size_t size)
{
    return or_exit(realloc(block, size ? size : 1));
}

char *pp_strdup(const char *text)
{
    return or_exit(strdup(text));
}

char *pp_vformat(const char *format, va_list arguments)
{
    char *text;
    return or_exit(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *pp_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = pp_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void pp_append(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PP_AUTO(pp_drop_memory) char *addition = pp_vformat(format, arguments);
    va_end(arguments);
    PP_AUTO(pp_drop_memory) char *start = *text;
    *text = pp_format("%s%s", start ? start : "", addition);
}

FILE *pp_open_memory(char **text, size_t *size)
{
    return or_exit(open_memstream(text, size));
}

void pp_close_memory(FILE *out)
{
    if (ferror(out) || fclose(out))
        pp_out_of_memory();
}

void pp_drop_memory(void *pointer_to_pointer)
{
    void *block;
    memcpy(&block, pointer_to_pointer, sizeof block);
    free(block);
}

void pp_drop_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void pp_drop_file(FILE **file)
{
    if (*file)
        fclose(*file);
}

void pp_drop_dir(DIR **dir)
{
    if (*dir)
        closedir(*dir);
}
