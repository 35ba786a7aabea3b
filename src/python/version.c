#include "python/version.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "proc/memory_search.h"

enum { ALPHA = 0xa, MAX_SEARCHED = 64 << 20 };
/* At some load addresses every pointer spells "3.", and the method cache alone has 8192 of them. */
enum { MAX_CANDIDATES = 1 << 15 };

static const char *const level_names[] = {"a", "b", "rc"};

struct pp_version pp_version_from_hex(uint32_t hex)
{
    return (struct pp_version){.major = hex >> 24,
                               .minor = hex >> 16,
                               .micro = hex >> 8,
                               .level = hex >> 4 & 15,
                               .serial = hex & 15};
}

static bool take_text(const char **cursor, const char *text)
{
    const size_t length = strlen(text);
    const bool found = strncmp(*cursor, text, length) == 0;
    *cursor += found ? length : 0;
    return found;
}

static bool take_number(const char **cursor, uint8_t *number)
{
    const size_t digits = strspn(*cursor, "0123456789");
    *number = strtoul(*cursor, NULL, 10);
    *cursor += digits;
    return digits == 1 || digits == 2;
}

bool pp_version_parse(const char *text, struct pp_version *version)
{
    *version = (struct pp_version){.level = PP_FINAL};
    if (!take_number(&text, &version->major) || !take_text(&text, ".") ||
        !take_number(&text, &version->minor) || !take_text(&text, ".") ||
        !take_number(&text, &version->micro))
        return false;
    for (int i = 0; i < 3; i++)
        if (take_text(&text, level_names[i]) && take_number(&text, &version->serial))
            version->level = ALPHA + i;
    take_text(&text, "+");
    /* The build and the compiler follow. conda puts its own name before them. */
    const char *build = strchr(text, '(');
    return *text == ' ' && build && strstr(build, ") ") && strchr(build, '[');
}

bool pp_version_search(const struct pp_memory *memory, struct pp_range variables,
                       struct pp_version *version)
{
    variables.size = MIN(variables.size, MAX_SEARCHED);
    for (const char *const *start = (const char *const[]){"3.", "2.7.", NULL}; *start; start++) {
        struct pp_search search = {
            .memory = memory, .range = variables, .needle = *start, .needle_size = strlen(*start)};
        uint64_t address;
        for (int i = 0; i < MAX_CANDIDATES && pp_search_next(&search, &address); i++) {
            char text[256];
            if (pp_read_c_string(memory, address, text, sizeof text) &&
                pp_version_parse(text, version))
                return true;
        }
    }
    return false;
}

void pp_version_format(const struct pp_version *version, char *text, size_t capacity)
{
    char level[8] = "";
    if (version->level >= ALPHA && version->level < ALPHA + 3)
        snprintf(level, sizeof level, "%s%u", level_names[version->level - ALPHA], version->serial);
    snprintf(text, capacity, "%u.%u.%u%s%s", version->major, version->minor, version->micro, level,
             version->free_threaded ? "t" : "");
}
