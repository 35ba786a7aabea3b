#include "sampler/native.h"

#include <inttypes.h>

#include "base/containers.h"
#include "sampler/pause.h"
#include "sampler/stacks.h"

/* Waiting for a thread that queues for a core is worth it only for a first look at a few. */
enum { FEW_THREADS = 16 };

static void before_work(void *guest, bool long_job)
{
    if (long_job)
        pp_guest_give_back(guest);
    else
        pp_guest_mind_the_time(guest);
}

static void unwind(struct pp_target *target, struct pp_thread *thread,
                   const struct pp_registers *registers, int64_t now)
{
    struct pp_native *native = &target->context->native;
    if (!target->unwinder.process)
        target->unwinder =
            (struct pp_unwinder){target->process, target->runtime.path, &native->libraries,
                                 before_work, .context = &target->context->guest};
    pp_unwind(&target->unwinder, *registers, &native->copy, now, &native->stack);
    /* A copy that was cut short cannot tell, so the next one finds out how far it can go. */
    bool was_open_ended = !thread->native.stack_end;
    thread->native.stack_end = native->stack.complete ? arrlast(native->stack.frames).stack_pointer
                               : was_open_ended       ? native->copy.start + native->copy.size
                                                      : 0;
}

static pp_id new_location(struct pp_profile *profile, const struct pp_native_frame *frame,
                          uint64_t address)
{
    const struct pp_library *library = frame->module->library;
    PP_AUTO(pp_drop_memory)
    char *name = pp_module_name(frame->module, frame->address, frame->function);
    /* Having no file marks a frame as one that pprof may name later. */
    const char *file = name ? library->path : "";
    if (!name)
        name = pp_format("%s+0x%" PRIx64, basename(library->path), frame->function);
    struct pp_mapping mapping = {
        .start = library->code.address,
        .limit = library->code.address + library->code.size,
        .file_offset = library->code_offset,
        .file = pp_profile_string(profile, library->path),
        .build_id = pp_profile_string(profile, library->build_id),
    };
    struct pp_location location = {.function = pp_profile_function(profile, name, file, 0),
                                   .address = address,
                                   .mapping = pp_profile_mapping(profile, mapping)};
    return pp_profile_location(profile, location);
}

static pp_id location_of(struct pp_profile *profile, const struct pp_native_frame *frame,
                         bool innermost)
{
    if (!frame->module)
        return pp_profile_marker(profile, PP_MARKER_GENERATED_CODE);
    /* Keeping each instruction apart would make a profile grow for hours. */
    uint64_t address = innermost ? frame->function : frame->address;
    struct pp_library *library = frame->module->library;
    pp_id location = hmget(library->notes, address);
    if (!location) {
        location = new_location(profile, frame, address);
        hmput(library->notes, address, location);
    }
    return location;
}

/* Moves the outermost frame that is left of the Python stack onto `stack`. */
static pp_id take_python_frame(struct pp_profile *profile, struct pp_native *native, pp_id stack)
{
    pp_id python = arrpop(native->python);
    struct pp_stack frame = profile->stacks[python].key;
    return frame.callers == stack ? python : pp_profile_stack(profile, stack, frame.location);
}

static bool next_is_marker(const struct pp_profile *profile, const struct pp_native *native)
{
    pp_id location = profile->stacks[arrlast(native->python)].key.location;
    const struct pp_function *function = pp_function_at(profile, location);
    return !function->file && *pp_profile_text(profile, function->name) == '[';
}

/* The thread's frames must be those of the instant of the native stack. */
static pp_id merge(struct pp_target *target, const struct pp_thread *thread, enum pp_state state)
{
    struct pp_native *native = &target->context->native;
    struct pp_profile *profile = target->context->ledger.profile;
    /* Native frames leave half of the room to Python's. */
    if (pp_has_lost_frames(thread) || hmlen(profile->stacks) >= PP_MAX_STACKS / 2)
        return thread->stack;
    PP_CLEAR(native->pieces);
    PP_EACH (watched, thread->states)
        pp_pieces_of(&(*watched)->frames, &target->runtime.layout, &native->copy, &native->pieces);
    pp_interleave(&native->stack, native->pieces,
                  state == PP_STATE_GIL || thread->collection.running, &native->strands);

    PP_CLEAR(native->python);
    for (pp_id id = thread->stack; id; id = profile->stacks[id].key.callers)
        arrput(native->python, id);
    pp_id stack = next_is_marker(profile, native) ? take_python_frame(profile, native, 0) : 0;
    PP_EACH (strand, native->strands) {
        if (strand->kind == PP_STRAND_GAP) {
            stack = pp_stack_with_marker(profile, stack, PP_MARKER_TRUNCATED);
        } else if (strand->kind == PP_STRAND_NATIVE) {
            const struct pp_native_frame *frame = &native->stack.frames[strand->index];
            stack = pp_profile_stack(profile, stack, location_of(profile, frame, !strand->index));
        } else {
            for (size_t left = native->pieces[strand->index].shown;
                 left && arrlen(native->python);) {
                left -= !next_is_marker(profile, native);
                stack = take_python_frame(profile, native, stack);
            }
        }
    }
    while (arrlen(native->python))
        stack = take_python_frame(profile, native, stack);
    return stack;
}

static uint64_t fingerprint(const struct pp_target *target, enum pp_state state)
{
    size_t hash = (size_t)target->unwinder.generation << 8 | state;
    PP_EACH (frame, target->context->native.stack.frames) {
        uint64_t place[] = {frame->module ? frame->module->bias + frame->address : 0,
                            frame->stack_pointer};
        hash = stbds_hash_bytes(place, sizeof place, hash);
    }
    return hash;
}

static void unwind_sleeper(struct pp_target *target, struct pp_thread *thread,
                           const struct pp_os_thread_call *call, int64_t now)
{
    int stack_pointer = pp_carried_registers[PP_STACK_POINTER];
    int program_counter = pp_carried_registers[PP_PROGRAM_COUNTER];
    struct pp_registers registers = {.known = UINT64_C(1) << stack_pointer |
                                              UINT64_C(1) << program_counter};
    registers.values[stack_pointer] = call->stack_pointer;
    registers.values[program_counter] = call->program_counter;
    pp_pause_learn(thread, call);
    unwind(target, thread, &registers, now);
}

/* A stack that matches the last one needs no proof that the thread stood still. */
static bool sleeps_as_before(struct pp_target *target, struct pp_thread *thread,
                             enum pp_state state, int64_t now)
{
    struct pp_os_thread_call call;
    if (!pp_os_thread_read_call(&thread->os, &call) || call.running)
        return false;
    pp_stack_copy_take(&target->context->native.copy, &target->process->stacks, call.stack_pointer,
                       thread->native.stack_end);
    unwind_sleeper(target, thread, &call, now);
    return fingerprint(target, state) == thread->native.asleep.fingerprint;
}

static pp_id stack_of_sleeper(struct pp_target *target, struct pp_thread *thread,
                              enum pp_state state, bool as_before, int64_t now)
{
    if (target->calls_withheld)
        return thread->stack;
    if (thread->stack == thread->native.asleep.python &&
        ((as_before && state == thread->native.asleep.state) ||
         sleeps_as_before(target, thread, state, now)))
        return thread->native.asleep.whole;
    thread->times_asleep_here = 0;
    thread->native.asleep.python = 0;
    struct pp_os_thread_call call;
    if (!pp_pause_read_sleeper(target, thread, now, &call))
        return thread->stack;
    unwind_sleeper(target, thread, &call, now);
    thread->native.asleep = (struct pp_sleeping_place){thread->stack, merge(target, thread, state),
                                                       state, fingerprint(target, state)};
    return thread->native.asleep.whole;
}

pp_id pp_native_stack(struct pp_target *target, struct pp_thread *thread, enum pp_state state,
                      bool as_before, const struct pp_moment *moment)
{
    struct pp_context *context = target->context;
    bool wanted = context->native.wanted;
    struct pp_os_thread_call call;
    if (state > PP_STATE_RUNNABLE) {
        if (wanted)
            return stack_of_sleeper(target, thread, state, as_before, moment->now);
        if (!as_before && !thread->pause.fragile && pp_os_thread_read_call(&thread->os, &call))
            pp_pause_learn(thread, &call);
        return thread->stack;
    }
    bool worth_waiting = moment->round < 0 && hmlen(target->threads) <= FEW_THREADS;
    struct pp_registers registers;
    if ((state == PP_STATE_RUNNABLE && !worth_waiting) ||
        !(wanted || pp_pause_is_needed(target, thread)) ||
        !pp_pause_and_read(target, thread, moment, &registers) || !wanted)
        return thread->stack;
    unwind(target, thread, &registers, moment->now);
    return merge(target, thread, state);
}

void pp_native_close_target(struct pp_target *target)
{
    pp_unwinder_free(&target->unwinder);
}

void pp_native_free(struct pp_native *native)
{
    pp_stack_copy_free(&native->copy);
    arrfree(native->libraries);
    arrfree(native->stack.frames);
    arrfree(native->pieces);
    arrfree(native->strands);
    arrfree(native->python);
}
