#include "python/interpreter.h"

#include <sys/param.h>

#include "base/resource.h"

enum { MAX_THREAD_STATE = 2048, USUAL_CHUNK = 16384 };

uint64_t pp_first_interpreter(const struct pp_runtime *runtime, const struct pp_memory *memory)
{
    return pp_read_word(memory,
                        runtime->address + (uint64_t)runtime->layout.runtime.first_interpreter);
}

bool pp_is_finalizing(const struct pp_runtime *runtime, const struct pp_memory *memory)
{
    return pp_read_word(memory, runtime->address + (uint64_t)runtime->layout.runtime.finalizing);
}

bool pp_is_collecting(const struct pp_runtime *runtime, const struct pp_memory *memory,
                      const struct pp_interpreter *interpreter)
{
    uint64_t flag = interpreter->gc.address + (uint64_t)runtime->layout.gc.collecting;
    int32_t collecting;
    return pp_read(memory, flag, &collecting, sizeof collecting) && collecting;
}

bool pp_read_interpreter(const struct pp_runtime *runtime, const struct pp_memory *memory,
                         uint64_t address, struct pp_interpreter *interpreter,
                         uint64_t *first_thread_state)
{
    const struct pp_layout *layout = &runtime->layout;
    bool own_gil = pp_has(layout->interpreter.gil);
    const struct pp_range fields[] = {
        {address + (uint64_t)layout->interpreter.next, 8},
        {address + (uint64_t)layout->interpreter.id, 8},
        {address + (uint64_t)layout->interpreter.first_thread, 8},
        {address + (uint64_t)layout->interpreter.gil, 8},
    };
    uint64_t words[PP_COUNT(fields)] = {0};
    size_t count = PP_COUNT(fields) - !own_gil;
    if (memory->gather(memory->context, fields, count, words) != count)
        return false;
    *first_thread_state = words[2];
    *interpreter = (struct pp_interpreter){
        .address = address,
        .next = words[0],
        .id = words[1],
        .gil = {own_gil ? words[3] : runtime->address + (uint64_t)layout->runtime.gil,
                (uint64_t)layout->gil.size},
        .gc = {pp_has(layout->interpreter.gc) ? address + (uint64_t)layout->interpreter.gc
                                              : runtime->address + (uint64_t)layout->runtime.gc,
               (uint64_t)MAX(MAX(layout->gc.collecting, layout->gc.count2), layout->gc.frame) + 8},
    };
    return interpreter->gil.address;
}

bool pp_read_thread_state(const struct pp_runtime *runtime, const struct pp_memory *memory,
                          uint64_t interpreter, uint64_t address, struct pp_thread_state *state)
{
    const struct pp_layout *layout = &runtime->layout;
    uint8_t bytes[MAX_THREAD_STATE];
    if (layout->thread.size > MAX_THREAD_STATE ||
        !pp_read(memory, address, bytes, (size_t)layout->thread.size) ||
        pp_u64_at(bytes, layout->thread.interpreter) != interpreter)
        return false;
    *state = (struct pp_thread_state){
        .address = address,
        .next = pp_u64_at(bytes, layout->thread.next),
        .id = pp_u64_at(bytes, layout->thread.id),
        .pthread = pp_u64_at(bytes, layout->thread.pthread),
        .native_id =
            pp_has(layout->thread.native_id) ? pp_i32_at(bytes, layout->thread.native_id) : 0,
    };
    if (pp_has(layout->thread.chunk)) {
        uint64_t chunk = pp_u64_at(bytes, layout->thread.chunk);
        uint64_t used = pp_u64_at(bytes, layout->thread.stack_top) - chunk;
        state->frames = (struct pp_range){chunk, used <= USUAL_CHUNK ? used : 0};
    }
    if (pp_has(layout->thread.frame)) {
        state->has_frames = pp_u64_at(bytes, layout->thread.frame);
    } else {
        /* Outside the eval loop, the cframe is one inside the thread state. */
        uint64_t cframe = pp_u64_at(bytes, layout->thread.cframe);
        state->has_frames = cframe && cframe - address >= MAX_THREAD_STATE;
        state->c_stack = state->has_frames ? cframe : 0;
    }
    return true;
}

struct pp_gil pp_decode_gil(const struct pp_layout *layout, const uint8_t *bytes)
{
    return (struct pp_gil){
        .enabled = !pp_has(layout->gil.enabled) || pp_i32_at(bytes, layout->gil.enabled),
        .locked = pp_i32_at(bytes, layout->gil.locked) == 1,
        .last_holder = pp_u64_at(bytes, layout->gil.last_holder),
        .switches = pp_u64_at(bytes, layout->gil.switch_number),
    };
}

struct pp_collection pp_decode_collection(const struct pp_layout *layout, const uint8_t *bytes)
{
    struct pp_collection collection = {
        .running = pp_i32_at(bytes, layout->gc.collecting),
        .generation = -1,
        .frame = pp_has(layout->gc.frame) ? pp_u64_at(bytes, layout->gc.frame) : 0,
    };
    /* Collecting a generation first zeroes the counts up to its own, and raises the next. */
    if (pp_has(layout->gc.count1))
        collection.generation = pp_i32_at(bytes, layout->gc.count1) > 0   ? 0
                                : pp_i32_at(bytes, layout->gc.count2) > 0 ? 1
                                                                          : 2;
    return collection;
}
