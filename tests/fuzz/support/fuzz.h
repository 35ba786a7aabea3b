/* What all fuzz targets share. None may open a socket, or a path that comes from its input. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
void fuzz_fail(const char *file, int line, const char *condition) __attribute__((noreturn));

/* Begins a function that the library then calls in place of `name`. */
#define STAND_IN(result, name)                                                                     \
    __typeof__(name) __wrap_##name;                                                                \
    result __wrap_##name

/* A folder of this process's own, which is removed at its exit. */
const char *fuzz_folder(void);

/* The bytes with a NUL after them, for the caller to free. */
char *fuzz_text(const void *data, size_t size);

/* One nameless file, which stays open. The second makes the bytes its whole content. */
int fuzz_file_descriptor(void);
int fuzz_file(const void *data, size_t size);
/* The same for another file. Returns `fd`. */
int fuzz_overwrite(int fd, const void *data, size_t size);
