#include "python/tasks/coroutine.h"

#include "base/containers.h"
#include "base/cycle.h"

enum { CODE_UNIT = 2, YIELD_FROM = 72, RESUME_AFTER_YIELD_FROM = 2, MAX_WRAPPERS = 4 };

struct link {
    struct pp_raw_frame frame;
    int8_t state;
    bool started;
};

static int32_t read_int(struct pp_async_reader *reader, uint64_t base, int32_t offset)
{
    return (int32_t)pp_evidence_read(&reader->evidence, base + (uint64_t)offset, 4);
}

static enum pp_awaits read_link(struct pp_async_reader *reader, uint64_t generator,
                                struct link *link)
{
    const struct pp_layout *layout = &reader->runtime.layout;
    bool embedded = pp_has(layout->generator.frame);
    uint64_t frame = embedded ? generator + (uint64_t)layout->generator.frame
                              : pp_async_word(reader, generator, layout->await.frame_object);
    /* Only a running generator's exception state is chained to its caller's. */
    bool running = pp_async_word(
        reader, generator, layout->generator.exception_state + layout->exception_state.previous);
    *link = (struct link){.frame = {.address = frame, .owner = PP_OWNER_GENERATOR}};
    if (embedded)
        link->state = (int8_t)pp_evidence_read(&reader->evidence,
                                               generator + (uint64_t)layout->generator.state, 1);
    if (!frame || (embedded && link->state > layout->generator.running))
        return PP_AWAITS_FINISHED;

    link->frame.code =
        pp_async_word(reader, frame, layout->frame.code) & ~(uint64_t)layout->frame.tag_mask;
    link->frame.globals = pp_async_word(reader, frame, layout->frame.globals);
    if (running)
        return PP_AWAITS_RUNNING;
    link->frame.instruction =
        embedded ? pp_async_word(reader, frame, layout->frame.instruction_pointer)
                 : (uint64_t)read_int(reader, frame, layout->frame.instruction_index);
    if (pp_has(layout->frame.bytecode_copy))
        link->frame.bytecode_copy = (uint32_t)read_int(reader, frame, layout->frame.bytecode_copy);
    link->started =
        embedded ? link->state != layout->await.created : (int64_t)link->frame.instruction >= 0;
    /* An exception that is thrown in runs the innermost generator first. */
    return embedded && link->state == layout->generator.running ? PP_AWAITS_RUNNING
                                                                : PP_AWAITS_SUSPENDED;
}

/* After a bare `yield`, the top of the value stack is not something that is awaited. */
static bool delegates(const struct pp_runtime *runtime, const struct link *link)
{
    const struct pp_layout *layout = &runtime->layout;
    if (pp_has(layout->await.delegating))
        return link->state >= layout->await.delegating;
    uint64_t last = link->frame.instruction;
    if (pp_has(layout->await.bytecode))
        last = pp_read_word(runtime->heap, link->frame.code + (uint64_t)layout->await.bytecode) +
               (uint64_t)layout->bytes.data + last * (uint64_t)layout->frame.instruction_unit;
    uint8_t next[CODE_UNIT];
    return pp_read(runtime->heap, last + CODE_UNIT, next, sizeof next) &&
           (pp_has(layout->await.bytecode) ? next[0] == YIELD_FROM
                                           : next[1] >= RESUME_AFTER_YIELD_FROM);
}

static uint64_t awaited(struct pp_async_reader *reader, uint64_t frame)
{
    const struct pp_layout *layout = &reader->runtime.layout;
    uint64_t top;
    if (pp_has(layout->await.top)) {
        top = pp_async_word(reader, frame, layout->await.top);
    } else {
        top = pp_has(layout->await.base) ? pp_async_word(reader, frame, layout->await.base)
                                         : frame + (uint64_t)layout->frame.locals;
        top += 8 * (uint64_t)read_int(reader, frame, layout->await.depth);
    }
    return pp_async_word(reader, top, -8 * (int64_t)layout->await.slot) &
           ~(uint64_t)layout->frame.tag_mask;
}

static enum pp_async_kind unwrap(struct pp_async_reader *reader, uint64_t *object)
{
    enum pp_async_kind kind = pp_async_kind(reader, *object);
    for (int i = 0; i < MAX_WRAPPERS && kind == PP_KIND_WRAPPER; i++) {
        *object = pp_async_word(reader, *object, reader->runtime.layout.await.wrapped);
        kind = pp_async_kind(reader, *object);
    }
    return kind;
}

enum pp_awaits pp_follow_awaits(struct pp_async_reader *reader, uint64_t coroutine,
                                struct pp_raw_frame **frames)
{
    struct pp_cycle cycle = {0};
    for (size_t depth = 0; arrlen(*frames) < PP_MAX_FRAMES; depth++) {
        enum pp_async_kind kind = unwrap(reader, &coroutine);
        if (kind != PP_KIND_COROUTINE && kind != PP_KIND_GENERATOR)
            return depth ? PP_AWAITS_SUSPENDED : PP_AWAITS_FOREIGN;
        struct link link;
        enum pp_awaits result = read_link(reader, coroutine, &link);
        if (pp_cycle_closes(&cycle, coroutine) ||
            (depth && (result != PP_AWAITS_SUSPENDED || !link.started)))
            return PP_AWAITS_TORN;
        if (result == PP_AWAITS_FINISHED)
            return result;
        arrput(*frames, link.frame);
        if (result == PP_AWAITS_RUNNING || !link.started ||
            (kind == PP_KIND_GENERATOR && !delegates(&reader->runtime, &link)))
            return result;
        coroutine = awaited(reader, link.frame.address);
    }
    return PP_AWAITS_TORN;
}

uint64_t pp_coroutine_thread(const struct pp_runtime *runtime, uint64_t coroutine)
{
    enum { MAX_NESTED = 256 };
    const struct pp_layout *layout = &runtime->layout;
    uint64_t state = coroutine + (uint64_t)layout->generator.exception_state;
    for (int i = 0; i < MAX_NESTED; i++) {
        uint64_t outer =
            pp_read_word(runtime->heap, state + (uint64_t)layout->exception_state.previous);
        if (!outer)
            break;
        state = outer;
    }
    return state - (uint64_t)layout->task.outermost_exception_state;
}
