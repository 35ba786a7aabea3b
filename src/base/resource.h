/* Allocation that cannot fail, and resources that their scope releases. */
#pragma once

#include <dirent.h>
#include <stddef.h>
#include <stdio.h>

/* Every size is bounded before it gets here, so exhaustion ends the program. */
void *pp_alloc(size_t size) __attribute__((malloc, returns_nonnull)); /* Zeroed. */
void *pp_realloc(void *block, size_t size) __attribute__((returns_nonnull));
char *pp_strdup(const char *text) __attribute__((malloc, returns_nonnull));
char *pp_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
void pp_out_of_memory(void) __attribute__((noreturn)); /* For a library's own allocations. */

#define PP_AUTO(drop) __attribute__((cleanup(drop)))

void pp_drop_memory(void *pointer_to_pointer);
void pp_drop_fd(int *fd); /* Leaves -1. */
void pp_drop_file(FILE **file);
void pp_drop_dir(DIR **dir);

#define PP_COUNT(array) (sizeof(array) / sizeof((array)[0]))
