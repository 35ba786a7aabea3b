/* Arrays and hash tables come from stb_ds. Its tables keep their entries in one array in order of
 * insertion, which makes an entry's index its id and costs a quarter of uthash's memory.
 * Keys are hashed as bytes, so they must have no padding. A lookup writes to the table's header:
 * two threads cannot share one, even to read. */
#pragma once

#include <stdlib.h>

#include "base/resource.h"

#define STBDS_REALLOC(context, block, size) pp_realloc(block, size)
#define STBDS_FREE(context, block) free(block)
#include <stb/stb_ds.h>

/* Points `item` at each element of an array, which must not grow meanwhile. */
#define PP_EACH(item, array)                                                                       \
    for (__typeof__(*(array)) *item = (array), *item##_end = item ? item + arrlen(item) : item;    \
         item != item##_end; item++)

/* Empties an array and keeps its storage. */
#define PP_CLEAR(array) ((void)((array) && (stbds_header(array)->length = 0)))

/* Takes a value out of an array whose order does not matter. */
#define PP_REMOVE(array, value)                                                                    \
    do {                                                                                           \
        for (ptrdiff_t place_ = arrlen(array); place_--;)                                          \
            if ((array)[place_] == (value))                                                        \
                arrdelswap(array, place_);                                                         \
    } while (0)

/* Reverses an array from index `first` on. */
#define PP_REVERSE(array, first)                                                                   \
    do {                                                                                           \
        for (ptrdiff_t low_ = (first), high_ = arrlen(array) - 1; low_ < high_; low_++, high_--) { \
            __typeof__(*(array)) swapped_ = (array)[low_];                                         \
            (array)[low_] = (array)[high_];                                                        \
            (array)[high_] = swapped_;                                                             \
        }                                                                                          \
    } while (0)

/* In an array sorted by `member`, the last element in which that is at most `value`; or NULL.
 * bsearch finds only equals. */
#define PP_LAST_UP_TO(array, member, value)                                                        \
    ({                                                                                             \
        size_t low_ = 0, high_ = arrlenu(array);                                                   \
        while (low_ < high_) {                                                                     \
            size_t middle_ = (low_ + high_) / 2;                                                   \
            if ((array)[middle_].member <= (value))                                                \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_ ? &(array)[low_ - 1] : NULL;                                                          \
    })

/* For PP_AUTO. */
void pp_drop_array(void *pointer_to_array);
