#include "sampler/collector.h"

#include "base/containers.h"
#include "python/objects.h"

enum { FRAMES_TESTED_FOR_CALLBACK = 6 };

const char *pp_collection_marker(const struct pp_collection *collection)
{
    static const char *const MARKERS[] = {PP_MARKER_GC, "[gc gen 0]", "[gc gen 1]", "[gc gen 2]"};
    return MARKERS[collection->generation + 1];
}

static bool is_finalizer(const struct pp_code *code)
{
    const char *dot = strrchr(code->name, '.'), *name = dot ? dot + 1 : code->name;
    if (!strcmp(name, "__del__"))
        return true;
    return strstr(code->filename, "weakref") &&
           (!strcmp(name, "remove") || !strcmp(name, "_remove") || !strcmp(name, "__call__"));
}

/* Those in gc.callbacks get the phase as their first argument, or after `self`. */
static bool is_callback(const struct pp_runtime *runtime, const struct pp_frame *frame)
{
    uint64_t arguments[2];
    if (!pp_read(runtime->heap, frame->raw.address + (uint64_t)runtime->layout.frame.locals,
                 arguments, sizeof arguments))
        return false;
    for (size_t i = 0; i < PP_COUNT(arguments); i++) {
        uint64_t object = arguments[i] & ~(uint64_t)runtime->layout.frame.tag_mask;
        if (pp_str_equals(runtime, object, "start") || pp_str_equals(runtime, object, "stop"))
            return true;
    }
    return false;
}

ptrdiff_t pp_collector_boundary(const struct pp_target *target,
                                const struct pp_watched_state *state,
                                const struct pp_collection *collection)
{
    const struct pp_frame *frames = state->frames.items;
    ptrdiff_t count = arrlen(frames);
    for (ptrdiff_t i = 1; i < count; i++) {
        if (pp_has(target->runtime.layout.gc.frame)) {
            if (frames[i - 1].raw.address == collection->frame)
                return i;
            continue;
        }
        bool called_from_c = frames[i].raw.is_entry || frames[i - 1].raw.owner == PP_OWNER_ENTRY;
        if (called_from_c && frames[i].code &&
            (is_finalizer(frames[i].code) || (count - i <= FRAMES_TESTED_FOR_CALLBACK &&
                                              is_callback(&target->runtime, &frames[i]))))
            return i;
    }
    return PP_NOT_IN_COLLECTION;
}

static bool is_attached(const struct pp_target *target, const struct pp_watched_state *state)
{
    int32_t attached;
    return pp_read(&target->process->stacks,
                   state->address + (uint64_t)target->runtime.layout.thread.attached, &attached,
                   sizeof attached) &&
           attached == 1;
}

bool pp_collector_is(struct pp_target *target, const struct pp_thread *thread,
                     const struct pp_watched_state *state, const struct pp_collection *collection)
{
    const struct pp_frames *frames = &state->frames;
    if (pp_has(target->runtime.layout.gc.frame))
        return !arrlen(frames->items) ? !collection->frame
                                      : arrlast(frames->items).raw.address == collection->frame;
    /* Without a GIL, the others stop for the first part of a collection only. */
    bool goes_on = thread->was_collecting && frames->noted == arrlenu(frames->items);
    PP_EACH (other, target->hot) {
        if (*other == thread)
            continue;
        PP_EACH (its, (*other)->states) {
            if ((*its)->interpreter != state->interpreter)
                continue;
            if (target->gil.enabled
                    ? pp_collector_boundary(target, *its, collection) != PP_NOT_IN_COLLECTION
                    : !goes_on && is_attached(target, *its))
                return false;
        }
    }
    return true;
}
