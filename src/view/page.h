/* Plain text for people, 80 columns wide. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum { PP_PAGE_COLUMNS = 80 };

struct pp_page {
    FILE *out;
    bool colour;
};

enum pp_ink { PP_INK_PLAIN, PP_INK_STRONG, PP_INK_FAINT, PP_INK_WARNING };

/* Names from a target must have been scrubbed. */
void pp_page_print(const struct pp_page *page, enum pp_ink ink, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A paragraph that hangs from its heading, wrapped at spaces. */
void pp_page_paragraph(const struct pp_page *page, enum pp_ink heading_ink, const char *heading,
                       const char *format, ...) __attribute__((format(printf, 4, 5)));
