#include "python/tasks/waiter.h"

#include <sys/param.h>

#include "base/containers.h"
#include "python/dict.h"

enum { MAX_CALLBACKS = 1000, MAX_CAPTURED = 8, MAX_FUTURES = 8 };
/* In one reading, lest every future of every waiting task have all those callbacks. */
enum { MAX_FACTS = 1 << 18 };

struct search {
    struct pp_async_reader *reader;
    const struct pp_layout *layout;
    uint64_t helpers;
    uint64_t futures[MAX_FUTURES]; /* The task, and those that its end may complete. */
    size_t count;
};

static uint64_t word(struct search *search, uint64_t base, int64_t offset)
{
    return pp_async_word(search->reader, base, offset);
}

static int64_t length(struct search *search, uint64_t sequence, uint64_t most)
{
    uint64_t count = word(search, sequence, search->layout->object.item_count);
    return (int64_t)MIN(count, most);
}

/* What proves to be no future, such as gather's counter, may change as it likes. */
static void consider(struct search *search, uint64_t holder, int64_t offset)
{
    struct pp_evidence *evidence = &search->reader->evidence;
    size_t facts = arrlenu(evidence->facts);
    uint64_t object = word(search, holder, offset);
    enum pp_async_kind kind = pp_async_kind(search->reader, object);
    if (search->count < MAX_FUTURES && pp_kind_is_future(kind) && !pp_kind_is_task(kind))
        search->futures[search->count++] = object;
    else
        arrsetlen(evidence->facts, facts);
}

static bool is_helper(struct search *search, uint64_t function)
{
    return word(search, function, search->layout->callback.globals) == search->helpers;
}

/* gather, wait and shield keep their future in a closure. */
static void follow_closure(struct search *search, uint64_t function)
{
    const struct pp_layout *layout = search->layout;
    uint64_t cells =
        is_helper(search, function) ? word(search, function, layout->callback.closure) : 0;
    for (int64_t i = 0, count = length(search, cells, MAX_CAPTURED); i < count; i++)
        consider(search, word(search, cells, layout->value.tuple_items + 8 * i),
                 layout->value.cell_contents);
}

/* Up to 3.11, wait_for binds its future as an argument. */
static void follow_partial(struct search *search, uint64_t partial)
{
    const struct pp_layout *layout = search->layout;
    if (!is_helper(search, word(search, partial, layout->callback.partial_function)))
        return;
    uint64_t arguments = word(search, partial, layout->callback.partial_arguments);
    if (length(search, arguments, 1))
        consider(search, arguments, layout->value.tuple_items);
}

/* Returns the task that the callback wakes, if that waits for `future`. */
static uint64_t follow_callback(struct search *search, uint64_t callback, uint64_t future)
{
    const struct pp_layout *layout = search->layout;
    struct pp_async_reader *reader = search->reader;
    uint64_t self;
    switch (pp_async_kind(reader, callback)) {
    case PP_KIND_FUNCTION:
        follow_closure(search, callback);
        return 0;
    case PP_KIND_PARTIAL:
        follow_partial(search, callback);
        return 0;
    case PP_KIND_WAKE_UP:
        self = word(search, callback, layout->await.wrapped);
        break;
    case PP_KIND_METHOD:
        self = word(search, callback, layout->callback.method_self);
        break;
    case PP_KIND_BUILTIN:
        self = word(search, callback, layout->callback.builtin_self);
        break;
    default:
        return 0;
    }
    enum pp_async_kind kind = pp_async_kind(reader, self);
    if (kind == PP_KIND_TASK_GROUP)
        consider(search, pp_attribute_slot(&reader->runtime, self, "_on_completed_fut"), 0);
    return pp_kind_is_task(kind) && pp_task_field(reader, self, kind, PP_TASK_WAITER) == future
               ? self
               : 0;
}

static uint64_t follow_callbacks(struct search *search, uint64_t future)
{
    const struct pp_layout *layout = search->layout;
    bool in_c = pp_kind_is_c_future(pp_async_kind(search->reader, future));
    uint64_t waiter =
        in_c ? follow_callback(search, word(search, future, layout->task.first_callback), future)
             : 0;
    if (waiter)
        return waiter;
    /* A list of pairs of a callback and its context. */
    uint64_t list = in_c ? word(search, future, layout->task.callbacks)
                         : pp_async_attribute(search->reader, future, "_callbacks");
    int64_t count = length(search, list, MAX_CALLBACKS);
    uint64_t pairs = word(search, list, layout->value.list_items);
    for (int64_t i = 0; i < count && !waiter && arrlen(search->reader->evidence.facts) < MAX_FACTS;
         i++) {
        uint64_t pair = word(search, pairs, 8 * i);
        waiter = follow_callback(search, word(search, pair, layout->value.tuple_items), future);
    }
    return waiter;
}

uint64_t pp_task_waiter(struct pp_async_reader *reader, uint64_t helpers, uint64_t task)
{
    struct search search = {reader, &reader->runtime.layout, helpers, {task}, 1};
    uint64_t waiter = 0;
    for (size_t i = 0; i < search.count && !waiter; i++)
        waiter = follow_callbacks(&search, search.futures[i]);
    return waiter;
}
