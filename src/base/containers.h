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

/* For PP_AUTO. */
void pp_drop_array(void *pointer_to_array);
