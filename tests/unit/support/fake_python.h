/* Python objects in a fake memory, laid out as a given version has them. */
#pragma once

#include "python/objects.h"
#include "tests/unit/support/fake_memory.h"

struct fake_python {
    struct fake_memory *memory;
    struct pp_runtime runtime; /* Its `address` is of 16 KiB of zeroes. */
};

struct fake_python *fake_python_new(int minor, bool free_threaded);
void fake_python_free(struct fake_python *python);

/* `flags` is 0 or one of enum pp_builtin. */
uint64_t fake_type(struct fake_python *python, const char *name, uint64_t flags);
uint64_t fake_object(struct fake_python *python, uint64_t type, size_t size);
uint64_t fake_str(struct fake_python *python, const char *ascii);
uint64_t fake_wide_str(struct fake_python *python, const uint32_t *points, size_t count, int width);
uint64_t fake_bytes(struct fake_python *python, const void *bytes, size_t size);
