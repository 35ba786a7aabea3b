/* Allocation that cannot fail, and resources that their scope releases. */
#pragma once

#include <dirent.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

/* Every size is bounded before it gets here, so exhaustion ends the program. */
void *pp_alloc(size_t size) __attribute__((malloc, returns_nonnull)); /* Zeroed. */
void *pp_realloc(void *block, size_t size) __attribute__((returns_nonnull));
char *pp_strdup(const char *text) __attribute__((malloc, returns_nonnull));
char *pp_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
/* Adds to an allocated text, or starts one from NULL. */
void pp_append(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *pp_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));
/* open_memstream. The text is complete after pp_close_memory, and the caller frees it. */
FILE *pp_open_memory(char **text, size_t *size) __attribute__((returns_nonnull));
void pp_close_memory(FILE *out);
void pp_out_of_memory(void) __attribute__((noreturn)); /* For a library's own allocations. */

#define PP_AUTO(drop) __attribute__((cleanup(drop)))

void pp_drop_memory(void *pointer_to_pointer);
void pp_drop_fd(int *fd); /* Leaves -1. */
void pp_drop_file(FILE **file);
void pp_drop_dir(DIR **dir);

#define PP_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define PP_QUOTED(text) #text
#define PP_TEXT_OF(macro) PP_QUOTED(macro)
