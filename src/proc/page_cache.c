#include "proc/page_cache.h"

#include <sys/param.h>

#include "base/resource.h"

static const uint8_t *page_at(struct pp_page_cache *cache, uint64_t address)
{
    for (size_t i = 0; i < PP_CACHED_PAGES; i++) {
        if (cache->slots[i].address == address && cache->slots[i].last_used) {
            cache->slots[i].last_used = ++cache->clock;
            return cache->pages[i];
        }
    }
    size_t oldest = 0;
    for (size_t i = 1; i < PP_CACHED_PAGES; i++)
        if (cache->slots[i].last_used < cache->slots[oldest].last_used)
            oldest = i;
    const bool fetched = pp_read(cache->source, address, cache->pages[oldest], PP_PAGE);
    cache->slots[oldest].address = address;
    cache->slots[oldest].last_used = fetched ? ++cache->clock : 0;
    return fetched ? cache->pages[oldest] : NULL;
}

static size_t gather(void *context, const struct pp_range *ranges, size_t count, void *into)
{
    uint8_t *next = into;
    for (size_t i = 0; i < count; i++) {
        for (struct pp_range left = ranges[i]; left.size;) {
            const uint64_t offset = left.address % PP_PAGE, size = MIN(left.size, PP_PAGE - offset);
            const uint8_t *page = page_at(context, left.address - offset);
            if (!page)
                return i;
            next = mempcpy(next, page + offset, size);
            left = (struct pp_range){left.address + size, left.size - size};
        }
    }
    return count;
}

struct pp_page_cache *pp_page_cache_new(const struct pp_memory *source)
{
    struct pp_page_cache *cache = pp_alloc(sizeof *cache);
    cache->memory = (struct pp_memory){gather, cache};
    cache->source = source;
    return cache;
}

void pp_page_cache_forget(struct pp_page_cache *cache)
{
    memset(cache->slots, 0, sizeof cache->slots);
}
