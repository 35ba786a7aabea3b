#include "view/html/source.h"

#include <sys/param.h>

#include "base/containers.h"
#include "base/text.h"

enum {
    NEIGHBOURS = 2,
    DECORATOR_LINES = 40, /* A function's first line is that of its first decorator. */
    MOST_BYTES = 4 << 20,
};

static bool defines(const char *line, const char *name)
{
    static const char *const KEYWORDS[] = {"def ", "async def ", "class "};
    line += strspn(line, " ");
    for (size_t i = 0; i < PP_COUNT(KEYWORDS); i++) {
        if (strncmp(line, KEYWORDS[i], strlen(KEYWORDS[i])) != 0)
            continue;
        line += strlen(KEYWORDS[i]);
        line += strspn(line, " ");
        return !strncmp(line, name, strlen(name)) && strchr("([: ", line[strlen(name)]);
    }
    return false;
}

/* A file that has changed since, or another of the same name, would show lines that never ran. */
static bool is_in_place(const struct pp_view *view, const char *file, const char *qualified_name,
                        int32_t start_line)
{
    const char *dot = strrchr(qualified_name, '.'), *name = dot ? dot + 1 : qualified_name;
    if (*name == '<' || start_line < 1) /* A module or a lambda, or another tool's function. */
        return true;
    for (int64_t number = start_line; number < (int64_t)start_line + DECORATOR_LINES; number++) {
        PP_AUTO(pp_drop_memory) char *line = view->read_source(view->source_context, file, number);
        if (line && defines(line, name))
            return true;
        if (number == start_line && (!line || line[strspn(line, " ")] != '@'))
            break;
    }
    return false;
}

/* Returns the bytes that it added. */
static size_t add_line(json_object **lines, const struct pp_view *view, const char *file,
                       int64_t number)
{
    PP_AUTO(pp_drop_memory) char *key = pp_format("%lld", (long long)number);
    if (json_object_object_get_ex(*lines, key, NULL))
        return 0;
    PP_AUTO(pp_drop_memory) char *line = view->read_source(view->source_context, file, number);
    if (!line)
        return 0;
    PP_AUTO(pp_drop_memory) char *visible = pp_text_scrub(line);
    if (!*lines)
        *lines = json_object_new_object();
    json_object_object_add(*lines, key, json_object_new_string(visible));
    return strlen(key) + strlen(visible);
}

json_object **pp_html_sources(const struct pp_view *view, const struct pp_profile *tables)
{
    json_object **sources = pp_alloc(hmlenu(tables->functions) * sizeof(json_object *));
    size_t bytes = 0;
    for (pp_id id = 1; view->read_source && id < hmlenu(tables->locations); id++) {
        const struct pp_location *location = &tables->locations[id].key;
        const struct pp_function *function = &tables->functions[location->function].key;
        const char *file = pp_profile_text(tables, function->file);
        json_object **lines = &sources[location->function];
        if (location->line < 1 || bytes > MOST_BYTES ||
            !(*lines || is_in_place(view, file, pp_profile_text(tables, function->name),
                                    function->start_line)))
            continue;
        int64_t line = location->line;
        for (int64_t near = MAX(line - NEIGHBOURS, function->start_line); near <= line + NEIGHBOURS;
             near++)
            bytes += add_line(lines, view, file, near);
    }
    return sources;
}
