/* Memory as it was a moment ago, for a burst of small reads that keep coming back to the same
 * pages. A page costs hardly more to fetch than a word. */
#pragma once

#include "proc/memory.h"

enum { PP_CACHED_PAGES = 32 };

struct pp_page_cache {
    struct pp_memory memory; /* Read through this. */
    const struct pp_memory *source;
    uint64_t clock;
    struct {
        uint64_t address, last_used; /* Empty while `last_used` is 0. */
    } slots[PP_CACHED_PAGES];
    uint8_t pages[PP_CACHED_PAGES][PP_PAGE];
};

/* The caller frees it. */
struct pp_page_cache *pp_page_cache_new(const struct pp_memory *source);
/* Makes the next reads fetch their pages anew. */
void pp_page_cache_forget(struct pp_page_cache *cache);
