#include "view/page.h"

#include <stdarg.h>
#include <string.h>

void pp_page_print(const struct pp_page *page, enum pp_ink ink, const char *format, ...)
{
    static const char *const escapes[] = {
        [PP_INK_STRONG] = "\033[1m", [PP_INK_FAINT] = "\033[2m", [PP_INK_WARNING] = "\033[33m"};
    bool inked = page->colour && ink != PP_INK_PLAIN;
    if (inked)
        fputs(escapes[ink], page->out);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(page->out, format, arguments);
    va_end(arguments);
    if (inked)
        fputs("\033[0m", page->out);
}

void pp_page_paragraph(const struct pp_page *page, enum pp_ink heading_ink, const char *heading,
                       const char *format, ...)
{
    char text[8 * PP_PAGE_COLUMNS], *rest = text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    pp_page_print(page, heading_ink, "%s", heading);
    int indent = strlen(heading), column = indent;
    for (const char *word; (word = strsep(&rest, " "));) {
        if (column > indent && column + 1 + strlen(word) > PP_PAGE_COLUMNS) {
            fprintf(page->out, "\n%*s", indent, "");
            column = indent;
        }
        fprintf(page->out, " %s", word);
        column += 1 + strlen(word);
    }
    fputc('\n', page->out);
}
