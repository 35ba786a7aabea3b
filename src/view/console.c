#include "view/console.h"

#include <stdarg.h>
#include <string.h>

#include "base/quantity.h"
#include "base/resource.h"
#include "base/terminal.h"
#include "base/text.h"

struct pp_console pp_console_of(FILE *out)
{
    return (struct pp_console){out, pp_terminal_wants_colour(fileno(out))};
}

void pp_console_print(const struct pp_console *console, enum pp_ink ink, const char *format, ...)
{
    static const char *const escapes[] = {
        [PP_INK_STRONG] = "\033[1m", [PP_INK_FAINT] = "\033[2m", [PP_INK_WARNING] = "\033[33m"};
    bool inked = console->colour && ink != PP_INK_PLAIN;
    if (inked)
        fputs(escapes[ink], console->out);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(console->out, format, arguments);
    va_end(arguments);
    if (inked)
        fputs("\033[0m", console->out);
}

void pp_console_name(const struct pp_console *console, enum pp_ink ink, const char *name)
{
    PP_AUTO(pp_drop_memory) char *scrubbed = pp_text_scrub(name);
    pp_console_print(console, ink, "%s", scrubbed);
}

void pp_console_share(const struct pp_console *console, enum pp_ink ink, int64_t time,
                      int64_t whole)
{
    pp_console_print(console, ink, "%9s %5.1f%%", pp_time_text(time).text,
                     pp_percent((double)time, (double)whole));
}

void pp_console_paragraph(const struct pp_console *console, enum pp_ink heading_ink,
                          const char *heading, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PP_AUTO(pp_drop_memory) char *text = pp_vformat(format, arguments);
    char *rest = text;
    va_end(arguments);

    pp_console_print(console, heading_ink, "%s", heading);
    int indent = strlen(heading), column = indent;
    for (const char *word; (word = strsep(&rest, " "));) {
        if (column > indent && column + 1 + strlen(word) > PP_CONSOLE_COLUMNS) {
            fprintf(console->out, "\n%*s", indent, "");
            column = indent;
        }
        fprintf(console->out, " %s", word);
        column += 1 + strlen(word);
    }
    fputc('\n', console->out);
}

char *pp_place_text(const char *path, int line, size_t columns)
{
    PP_AUTO(pp_drop_memory) char *place = pp_strdup(basename(path));
    if (line)
        pp_append(&place, ":%d", line);
    return pp_text_fit(place, columns);
}
