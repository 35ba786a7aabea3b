/* Text for a person at a terminal, 80 columns wide. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { PP_CONSOLE_COLUMNS = 80 };

struct pp_console {
    FILE *out;
    bool colour;
};

enum pp_ink { PP_INK_PLAIN, PP_INK_STRONG, PP_INK_FAINT, PP_INK_WARNING };

/* In colour if the stream is a terminal that wants it. */
struct pp_console pp_console_of(FILE *out);

/* Scrubs a name from a target, and prints it. */
void pp_console_name(const struct pp_console *console, enum pp_ink ink, const char *name);
/* Two columns of a table: "  12.5 ms  42.0%". */
void pp_console_share(const struct pp_console *console, enum pp_ink ink, int64_t time,
                      int64_t whole);
/* Names from a target must have been scrubbed. */
void pp_console_print(const struct pp_console *console, enum pp_ink ink, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A paragraph that hangs from its heading, wrapped at spaces. */
void pp_console_paragraph(const struct pp_console *console, enum pp_ink heading_ink,
                          const char *heading, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* "app.py:12", scrubbed and cut to fit. The caller frees it. */
char *pp_place_text(const char *path, int line, size_t columns);
