#include "proc/memory_search.h"

#include <sys/param.h>

bool pp_read_c_string(const struct pp_memory *memory, uint64_t address, char *text, size_t capacity)
{
    /* A page at a time, since the one after the string's end need not exist. */
    size_t size = 0;
    while (size + 1 < capacity && !memchr(text, '\0', size)) {
        const size_t step = MIN(capacity - 1 - size, PP_PAGE - (address + size) % PP_PAGE);
        if (!pp_read(memory, address + size, text + size, step))
            return false;
        size += step;
    }
    if (capacity > 0)
        text[size] = '\0';
    return capacity > 0;
}

static bool refill(struct pp_search *search)
{
    /* A match may begin in the last few bytes. */
    const size_t kept = MIN(search->filled - search->position, search->needle_size - 1);
    memmove(search->buffer, search->buffer + search->filled - kept, kept);
    search->position = 0;
    search->filled = kept;

    const size_t step = MIN(search->range.size, sizeof search->buffer - kept);
    if (step == 0 || !pp_read(search->memory, search->range.address, search->buffer + kept, step))
        return false;
    search->range.address += step;
    search->range.size -= step;
    search->filled += step;
    return true;
}

bool pp_search_next(struct pp_search *search, uint64_t *address)
{
    do {
        const char *match =
            memmem(search->buffer + search->position, search->filled - search->position,
                   search->needle, search->needle_size);
        if (match) {
            const size_t index = match - search->buffer;
            *address = search->range.address - search->filled + index;
            search->position = index + 1;
            return true;
        }
    } while (refill(search));
    return false;
}
