/* What the readers of asyncio's objects share: which kind an object is, and a future's fields,
 * whether its class is written in C or in Python. Every value read here becomes evidence. */
#pragma once

#include "python/runtime.h"
#include "python/tasks/evidence.h"

enum pp_async_kind {
    PP_KIND_OTHER,
    PP_KIND_C_TASK,
    PP_KIND_PYTHON_TASK,
    PP_KIND_C_FUTURE,
    PP_KIND_PYTHON_FUTURE,
    PP_KIND_TASK_GROUP,
    PP_KIND_COROUTINE,
    PP_KIND_GENERATOR, /* Plain or asynchronous. */
    PP_KIND_WRAPPER,   /* An awaitable that drives another. */
    PP_KIND_WAKE_UP,   /* How 3.8 and 3.9 bind a task's callback to it. */
    PP_KIND_METHOD,
    PP_KIND_BUILTIN,
    PP_KIND_FUNCTION,
    PP_KIND_PARTIAL,
};

struct pp_async_reader {
    struct pp_runtime runtime; /* A copy, whose heap may be a cache. */
    struct pp_evidence evidence;
    struct {
        uint64_t key;
        enum pp_async_kind value;
    } * kinds; /* By type. Clear it now and then: classes can be freed. */
    /* Event loops that a fork has left behind in the middle of a step. Their tasks count as done.
     */
    uint64_t *dead_loops;
};

enum pp_future_field { PP_TASK_WAITER, PP_TASK_COROUTINE, PP_TASK_NAME, PP_TASK_LOOP };

static inline uint64_t pp_async_word(struct pp_async_reader *reader, uint64_t base, int64_t offset)
{
    return base ? pp_evidence_read(&reader->evidence, base + (uint64_t)offset, 8) : 0;
}

static inline bool pp_kind_is_task(enum pp_async_kind kind)
{
    return kind == PP_KIND_C_TASK || kind == PP_KIND_PYTHON_TASK;
}

static inline bool pp_kind_is_future(enum pp_async_kind kind)
{
    return kind >= PP_KIND_C_TASK && kind <= PP_KIND_PYTHON_FUTURE;
}

static inline bool pp_kind_is_c_future(enum pp_async_kind kind)
{
    return kind == PP_KIND_C_TASK || kind == PP_KIND_C_FUTURE;
}

enum pp_async_kind pp_async_kind(struct pp_async_reader *reader, uint64_t object);
uint64_t pp_async_attribute(struct pp_async_reader *reader, uint64_t object, const char *name);
uint64_t pp_task_field(struct pp_async_reader *reader, uint64_t task, enum pp_async_kind kind,
                       enum pp_future_field field);
/* The same of what may be no task, which gives 0. It leaves no evidence. */
uint64_t pp_task_peek(struct pp_async_reader *reader, uint64_t task, enum pp_future_field field);
bool pp_task_is_of_dead_loop(struct pp_async_reader *reader, uint64_t task);
bool pp_future_is_done(struct pp_async_reader *reader, uint64_t future, enum pp_async_kind kind);

void pp_async_reader_free(struct pp_async_reader *reader);
