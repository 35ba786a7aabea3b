/* cmocka, with the headers that must come before it, and what most tests need beside it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("no \"%s\" in:\n%s", part, text);                                             \
    } while (0)

#define assert_lacks(text, part)                                                                   \
    do {                                                                                           \
        if (strstr(text, part))                                                                    \
            fail_msg("\"%s\" in:\n%s", part, text);                                                \
    } while (0)

/* The next number of a sequence that depends only on its seed. */
static inline uint32_t random_below(unsigned *seed, uint32_t limit)
{
    return (uint64_t)rand_r(seed) * limit / ((uint64_t)RAND_MAX + 1);
}
