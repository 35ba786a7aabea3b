#include "python/thread_names.h"

#include <stdlib.h>

#include "base/containers.h"
#include "proc/page_cache.h"
#include "python/dict.h"
#include "python/objects.h"

struct pp_thread_names {
    const struct pp_runtime *runtime;
    uint64_t interpreter;
    uint64_t active; /* The dict from pthread_t to Thread, as last found. */
    struct {
        uint64_t key;
        char *value;
    } * ahead; /* Names that were read before they were asked for. */
};

struct pp_thread_names *pp_thread_names_new(const struct pp_runtime *runtime, uint64_t interpreter)
{
    struct pp_thread_names *names = pp_alloc(sizeof *names);
    *names = (struct pp_thread_names){.runtime = runtime, .interpreter = interpreter};
    return names;
}

void pp_thread_names_free(struct pp_thread_names *names)
{
    pp_thread_names_forget(names);
    free(names);
}

static bool name_of(const struct pp_runtime *runtime, uint64_t thread,
                    char name[PP_THREAD_NAME_SIZE])
{
    const uint64_t text = pp_attribute(runtime, thread, "_name");
    return text && pp_read_str(runtime, text, name, PP_THREAD_NAME_SIZE);
}

static bool look_up(const struct pp_thread_names *names, uint64_t pthread,
                    char name[PP_THREAD_NAME_SIZE])
{
    struct pp_dict active;
    return names->active && pp_dict_open(names->runtime, names->active, &active) &&
           name_of(names->runtime, pp_dict_find_int(&active, (int64_t)pthread), name);
}

/* Returns whether it has moved, as it does when the module is imported, or imported anew. */
static bool find_active(struct pp_thread_names *names)
{
    const uint64_t known = names->active;
    const uint64_t module = pp_module(names->runtime, names->interpreter, "threading");
    names->active = pp_attribute(names->runtime, module, "_active");
    return names->active != known;
}

bool pp_thread_name(struct pp_thread_names *names, uint64_t pthread, char name[PP_THREAD_NAME_SIZE])
{
    return look_up(names, pthread, name) || (find_active(names) && look_up(names, pthread, name));
}

/* In the order of their making, threads' objects lie side by side. */
void pp_thread_names_read_all(struct pp_thread_names *names, size_t most)
{
    PP_AUTO(pp_drop_memory) struct pp_page_cache *pages = pp_page_cache_new(names->runtime->heap);
    struct pp_runtime cached = *names->runtime;
    cached.heap = &pages->memory;
    struct pp_dict active;
    find_active(names);
    if (!pp_dict_open(&cached, names->active, &active))
        return;
    uint64_t position = 0, key, thread;
    while (position < most && pp_dict_next(&active, &position, &key, &thread)) {
        int64_t pthread;
        char name[PP_THREAD_NAME_SIZE];
        if (pp_read_int(&cached, key, &pthread) && hmgeti(names->ahead, pthread) < 0 &&
            name_of(&cached, thread, name))
            hmput(names->ahead, pthread, pp_strdup(name));
    }
}

const char *pp_thread_name_read_ahead(struct pp_thread_names *names, uint64_t pthread)
{
    return names->ahead ? hmget(names->ahead, pthread) : NULL;
}

void pp_thread_names_forget(struct pp_thread_names *names)
{
    for (ptrdiff_t i = 0; i < hmlen(names->ahead); i++)
        free(names->ahead[i].value);
    hmfree(names->ahead);
}
