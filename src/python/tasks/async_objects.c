#include "python/tasks/async_objects.h"

#include "base/containers.h"
#include "proc/ration.h"
#include "python/dict.h"
#include "python/objects.h"

enum { MAX_BASES = 16, MAX_TYPES = 4096, MAX_PEEK_READS = 1000 };

static const struct {
    const char *name;
    enum pp_async_kind kind;
} KINDS[] = {
    {"_asyncio.Task", PP_KIND_C_TASK},
    {"_asyncio.Future", PP_KIND_C_FUTURE},
    {"Task", PP_KIND_PYTHON_TASK},
    {"Future", PP_KIND_PYTHON_FUTURE},
    {"TaskGroup", PP_KIND_TASK_GROUP},
    {"coroutine", PP_KIND_COROUTINE},
    {"generator", PP_KIND_GENERATOR},
    {"async_generator", PP_KIND_GENERATOR},
    {"async_generator_asend", PP_KIND_WRAPPER},
    {"async_generator_athrow", PP_KIND_WRAPPER},
    {"coroutine_wrapper", PP_KIND_WRAPPER},
    {"anext_awaitable", PP_KIND_WRAPPER},
    {"TaskWakeupMethWrapper", PP_KIND_WAKE_UP},
    {"method", PP_KIND_METHOD},
    {"builtin_function_or_method", PP_KIND_BUILTIN},
    {"function", PP_KIND_FUNCTION},
    {"functools.partial", PP_KIND_PARTIAL},
};

/* Micro releases of 3.9 and 3.10 added a field to the future, ahead of all these. */
static void follow_future_size(struct pp_layout *layout, uint64_t size)
{
    int64_t growth = (int64_t)(size - (uint64_t)layout->task.future_size);
    if (growth != 8 && growth != -8)
        return;
    layout->task.future_size += (int32_t)growth;
    layout->task.state += (int32_t)growth;
    layout->task.waiter += (int32_t)growth;
    layout->task.coroutine += (int32_t)growth;
    layout->task.name += (int32_t)growth;
}

static enum pp_async_kind classify(struct pp_runtime *runtime, uint64_t type)
{
    enum pp_async_kind found = PP_KIND_OTHER;
    char name[32];
    for (int i = 0; i < MAX_BASES && type && pp_read_type_name(runtime, type, name, sizeof name);
         i++, type = pp_read_word(runtime->heap, type + runtime->layout.callback.base_type)) {
        enum pp_async_kind kind = PP_KIND_OTHER;
        for (size_t k = 0; k < PP_COUNT(KINDS); k++)
            if (!strcmp(name, KINDS[k].name))
                kind = KINDS[k].kind;
        if (kind == PP_KIND_C_FUTURE)
            follow_future_size(&runtime->layout,
                               pp_read_word(runtime->heap, type + runtime->layout.type.basic_size));
        /* A subclass of the C task may well be called Task itself. */
        if (!found || kind == PP_KIND_C_TASK ||
            (kind == PP_KIND_C_FUTURE && found == PP_KIND_PYTHON_FUTURE))
            found = kind;
    }
    return found;
}

enum pp_async_kind pp_async_kind(struct pp_async_reader *reader, uint64_t object)
{
    uint64_t type = pp_async_word(reader, object, reader->runtime.layout.object.type);
    if (!type)
        return PP_KIND_OTHER;
    ptrdiff_t known = hmgeti(reader->kinds, type);
    if (known >= 0)
        return reader->kinds[known].value;
    if (hmlen(reader->kinds) == MAX_TYPES)
        hmfree(reader->kinds);
    enum pp_async_kind kind = classify(&reader->runtime, type);
    hmput(reader->kinds, type, kind);
    return kind;
}

uint64_t pp_async_attribute(struct pp_async_reader *reader, uint64_t object, const char *name)
{
    return pp_async_word(reader, pp_attribute_slot(&reader->runtime, object, name), 0);
}

uint64_t pp_task_field(struct pp_async_reader *reader, uint64_t task, enum pp_async_kind kind,
                       enum pp_future_field field)
{
    static const char *const NAMES[] = {"_fut_waiter", "_coro", "_name", "_loop"};
    const struct pp_layout *layout = &reader->runtime.layout;
    const int32_t loop = layout->task.first_callback - 8; /* A future begins with these two. */
    const int32_t offsets[] = {layout->task.waiter, layout->task.coroutine, layout->task.name,
                               loop};
    return kind == PP_KIND_C_TASK ? pp_async_word(reader, task, offsets[field])
                                  : pp_async_attribute(reader, task, NAMES[field]);
}

uint64_t pp_task_peek(struct pp_async_reader *reader, uint64_t task, enum pp_future_field field)
{
    size_t facts = arrlenu(reader->evidence.facts);
    enum pp_async_kind kind = pp_async_kind(reader, task);
    struct pp_ration ration = {reader->runtime.heap, MAX_PEEK_READS};
    const struct pp_memory rationed = pp_rationed(&ration);
    reader->runtime.heap = &rationed;
    uint64_t value = pp_kind_is_task(kind) ? pp_task_field(reader, task, kind, field) : 0;
    reader->runtime.heap = ration.source;
    arrsetlen(reader->evidence.facts, facts);
    return value;
}

bool pp_task_is_of_dead_loop(struct pp_async_reader *reader, uint64_t task)
{
    uint64_t loop = reader->dead_loops ? pp_task_peek(reader, task, PP_TASK_LOOP) : 0;
    PP_EACH (dead, reader->dead_loops)
        if (*dead == loop)
            return true;
    return false;
}

bool pp_future_is_done(struct pp_async_reader *reader, uint64_t future, enum pp_async_kind kind)
{
    if (pp_kind_is_c_future(kind))
        return pp_evidence_read(&reader->evidence, future + reader->runtime.layout.task.state, 4);
    /* Until then, the attribute is its class's. */
    uint64_t state = pp_async_attribute(reader, future, "_state");
    return state && !pp_str_equals(&reader->runtime, state, "PENDING");
}

void pp_async_reader_free(struct pp_async_reader *reader)
{
    pp_evidence_free(&reader->evidence);
    arrfree(reader->dead_loops);
    hmfree(reader->kinds);
}
