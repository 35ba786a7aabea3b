#include "native/builtins.h"

#include <sys/param.h>

#include "base/containers.h"

enum { MAX_DATA = 16 << 20, MAX_BUILTINS = 1 << 16, BATCH_WORDS = 4096 };

/* The words of a PyMethodDef. The stable ABI fixes them, and the flags too. */
enum { NAME, FUNCTION, FLAGS, ENTRY_WORDS };

static bool is_calling_convention(uint64_t flags)
{
    enum { VARARGS = 1, KEYWORDS = 2, NOARGS = 4, ONE = 8, BINDING = 0x70, FAST = 0x80 };
    enum { METHOD = 0x200 };
    flags &= ~(uint64_t)BINDING;
    return flags == VARARGS || flags == (VARARGS | KEYWORDS) || flags == NOARGS || flags == ONE ||
           flags == FAST || flags == (FAST | KEYWORDS) || flags == (METHOD | FAST | KEYWORDS);
}

struct pp_method_entry *pp_builtins_find(const struct pp_memory *memory, struct pp_range data,
                                         struct pp_range code)
{
    struct pp_method_entry *builtins = NULL;
    uint64_t words[BATCH_WORDS], start = data.address & ~(sizeof *words - 1);
    size_t total = MIN(data.size, MAX_DATA) / sizeof *words;
    for (size_t done = 0; done + ENTRY_WORDS <= total; done += BATCH_WORDS - ENTRY_WORDS + 1) {
        size_t count = MIN(total - done, BATCH_WORDS);
        if (!pp_read(memory, start + done * sizeof *words, words, count * sizeof *words))
            break;
        for (const uint64_t *entry = words; entry + ENTRY_WORDS <= words + count; entry++) {
            uint64_t function = entry[FUNCTION] - code.address;
            /* Of aliases, the first in a table is the usual name. */
            if (function < code.size && is_calling_convention(entry[FLAGS]) && entry[NAME] &&
                hmlen(builtins) < MAX_BUILTINS && hmgeti(builtins, function) < 0)
                hmput(builtins, function, entry[NAME] - code.address);
        }
    }
    return builtins;
}
