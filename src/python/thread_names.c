#include "python/thread_names.h"

#include <stdlib.h>

#include "base/resource.h"
#include "python/dict.h"
#include "python/objects.h"

struct pp_thread_names {
    const struct pp_runtime *runtime;
    uint64_t interpreter;
    uint64_t active; /* The dict from pthread_t to Thread, as last found. */
};

struct pp_thread_names *pp_thread_names_new(const struct pp_runtime *runtime, uint64_t interpreter)
{
    struct pp_thread_names *names = pp_alloc(sizeof *names);
    *names = (struct pp_thread_names){.runtime = runtime, .interpreter = interpreter};
    return names;
}

void pp_thread_names_free(struct pp_thread_names *names)
{
    free(names);
}

static bool read_name(const struct pp_thread_names *names, uint64_t pthread,
                      char name[PP_THREAD_NAME_SIZE])
{
    struct pp_dict active;
    if (!names->active || !pp_dict_open(names->runtime, names->active, &active))
        return false;
    const uint64_t thread = pp_dict_find_int(&active, (int64_t)pthread);
    const uint64_t text = pp_attribute(names->runtime, thread, "_name");
    return text && pp_read_str(names->runtime, text, name, PP_THREAD_NAME_SIZE);
}

bool pp_thread_name(struct pp_thread_names *names, uint64_t pthread, char name[PP_THREAD_NAME_SIZE])
{
    if (read_name(names, pthread, name))
        return true;
    /* The module may have been imported, or imported anew, since the last look. */
    const uint64_t known = names->active;
    const uint64_t module = pp_module(names->runtime, names->interpreter, "threading");
    names->active = pp_attribute(names->runtime, module, "_active");
    return names->active != known && read_name(names, pthread, name);
}
