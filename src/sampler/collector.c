#include "sampler/collector.h"

#include "base/containers.h"
#include "python/objects.h"

enum { FRAMES_TESTED_FOR_CALLBACK = 6, STATES_A_READ = 64 };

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

ptrdiff_t pp_collector_remember(struct pp_watched_state *state, ptrdiff_t boundary, bool known)
{
    const struct pp_frame *frames = state->frames.items;
    if (known && boundary != PP_NOT_IN_COLLECTION) {
        state->finalizer.caller = frames[boundary - 1].raw;
        state->finalizer.callee = frames[boundary].raw;
    } else if (!known) {
        boundary = state->finalizer.boundary;
        if (!boundary || boundary >= arrlen(frames) ||
            !pp_is_same_call(&frames[boundary].raw, &state->finalizer.callee) ||
            !pp_is_same_place(&frames[boundary - 1].raw, &state->finalizer.caller))
            boundary = PP_NOT_IN_COLLECTION;
    }
    state->finalizer.boundary = boundary == PP_NOT_IN_COLLECTION ? 0 : boundary;
    return boundary;
}

static bool is_in_finalizer(const struct pp_target *target, const struct pp_watched_state *state)
{
    return pp_collector_boundary(target, state, &(struct pp_collection){0}) != PP_NOT_IN_COLLECTION;
}

/* Cold threads count too: one may have woken and begun to collect since the last audit. */
static bool is_attached_alone(struct pp_target *target, const struct pp_watched_state *state)
{
    const struct pp_memory *memory = &target->process->stacks;
    uint64_t offset = (uint64_t)target->runtime.layout.thread.attached;
    for (ptrdiff_t i = hmlen(target->states); i;) {
        struct pp_range fields[STATES_A_READ];
        int32_t attached[STATES_A_READ];
        size_t count = 0;
        while (i && count < STATES_A_READ) {
            const struct pp_watched_state *other = target->states[--i].value;
            if (other != state && other->interpreter == state->interpreter)
                fields[count++] = (struct pp_range){other->address + offset, sizeof(int32_t)};
        }
        /* A state that has been freed ends a read, and is stepped over. */
        for (size_t done = 0, read; done < count; done += read + 1) {
            read = memory->gather(memory->context, fields + done, count - done, attached);
            for (size_t j = 0; j < read; j++)
                if (attached[j] == 1)
                    return false;
            pp_guest_mind_the_time(&target->context->guest);
        }
    }
    return true;
}

bool pp_collector_is(struct pp_target *target, const struct pp_thread *thread,
                     const struct pp_watched_state *state, const struct pp_collection *collection)
{
    const struct pp_frames *frames = &state->frames;
    if (pp_has(target->runtime.layout.gc.frame))
        return !arrlen(frames->items) ? !collection->frame
                                      : arrlast(frames->items).raw.address == collection->frame;
    PP_EACH (other, target->hot)
        PP_EACH (its, (*other)->states)
            if (*other != thread && (*its)->interpreter == state->interpreter &&
                is_in_finalizer(target, *its))
                return false;
    /* Without a GIL, the others stop for the first part of a collection only. */
    bool goes_on = thread->was_collecting && frames->noted == arrlenu(frames->items);
    return target->gil.enabled || goes_on || is_attached_alone(target, state);
}

bool pp_collector_sleeps_in_finalizer(struct pp_target *target, const struct pp_thread *thread)
{
    if (pp_has(target->runtime.layout.gc.frame) || !arrlen(thread->states))
        return false;
    const struct pp_watched_state *state = arrlast(thread->states);
    struct pp_watched_interpreter *interpreter = state->interpreter;
    /* Many threads can come to rest in one round. */
    if (interpreter->not_collecting_in == target->looked_round)
        return false;
    if (pp_is_collecting(&target->runtime, &target->process->stacks, &interpreter->python))
        return is_in_finalizer(target, state);
    interpreter->not_collecting_in = target->looked_round;
    return false;
}
