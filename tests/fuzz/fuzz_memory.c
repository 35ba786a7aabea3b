/* Everything that is read from a target's memory. The first byte of an input picks a layout, and
 * the second holds flags. Edits follow, with a sample at each one that changes nothing. */
#include <sys/param.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/text.h"
#include "native/interleave.h"
#include "proc/page_cache.h"
#include "python/dict.h"
#include "python/interpreter.h"
#include "python/known_layouts.h"
#include "python/locals.h"
#include "python/tasks/registry.h"
#include "python/tasks/tasks.h"
#include "python/thread_names.h"
#include "sampler/collector.h"
#include "tests/fuzz/support/damage.h"
#include "tests/fuzz/support/fuzz.h"

enum { ENDLESS = 1, HASH_UNKNOWN = 2, CACHED_PAGES = 4 };
enum { MAX_SAMPLES = 3, MAX_THREADS = 2, MAX_TASKS = 3 };

struct watcher {
    struct damaged *target;
    struct pp_runtime runtime;
    struct pp_code_cache codes;
    struct pp_walker walker;
    struct pp_frames frames[MAX_THREADS];
    struct pp_range *plans[MAX_THREADS];
    struct pp_async_reader reader;
    struct pp_page_cache *pages;
    struct pp_task_registry registry;
    struct pp_task_changes changes;
    struct pp_task_reading reading;
    int64_t now;
    uint32_t native_roles; /* Four bits for each frame of a native stack. */
    bool healthy; /* So that everything must be found, or the search would start nowhere. */
};

static void look_up_line(struct watcher *watcher, const struct pp_frame *frame)
{
    if (frame->code)
        pp_code_line(&watcher->codes, frame->code, frame->offset);
}

static void read_locals(struct watcher *watcher, uint64_t state, const struct pp_frames *frames)
{
    const struct pp_frame *frame = &arrlast(frames->items);
    damaged_next_step(watcher->target);
    REQUIRE(pp_text_is_utf8(frame->code->name) && pp_text_is_utf8(frame->code->filename));
    PP_AUTO(pp_locals_close) struct pp_locals_reader reader;
    pp_locals_open(&reader, &watcher->runtime, state, frames->items, arrlenu(frames->items));
    PP_AUTO(pp_drop_array)
    struct pp_local *locals = pp_locals_read(&reader, arrlenu(frames->items) - 1);
    /* The first two slots have one name. */
    REQUIRE(!watcher->healthy || (arrlen(locals) == 2 && !strcmp(locals[1].value, "5")));
    PP_EACH (local, locals) {
        free(local->name);
        free(local->value);
    }
}

/* The whole world stands for the thread's C stack. */
static void interleave(const struct watcher *watcher, const struct pp_frames *frames)
{
    enum { NATIVE_FRAMES = 8 };
    const struct pp_stack_copy copy = {WORLD_START, WORLD_SIZE, watcher->target->bytes};
    PP_AUTO(pp_drop_array) struct pp_piece *pieces = NULL;
    pp_pieces_of(frames, &watcher->runtime.layout, &copy, &pieces);

    const struct pp_module python = {.library = &(struct pp_library){.is_interpreter = true}};
    struct pp_native_stack stack = {.complete = watcher->native_roles % 2};
    for (uint32_t roles = watcher->native_roles, i = 0; roles; roles >>= 4, i++) {
        const struct pp_native_frame frame = {.module = roles & 8 ? NULL : &python,
                                              .stack_pointer =
                                                  WORLD_START + i * WORLD_SIZE / NATIVE_FRAMES,
                                              .role = MIN(roles & 7, PP_ROLE_EVAL_LOOP),
                                              .lacks_rule = (roles & 9) == 9};
        arrput(stack.frames, frame);
    }
    PP_AUTO(pp_drop_array) struct pp_strand *strands = NULL;
    pp_interleave(&stack, pieces, watcher->native_roles & 2, &strands);
    size_t placed = 0;
    PP_EACH (strand, strands)
        REQUIRE(strand->kind != PP_STRAND_PIECE || strand->index == placed++);
    REQUIRE(placed == arrlenu(pieces));
    arrfree(stack.frames);
}

static void walk(struct watcher *watcher, const struct pp_thread_state *state, int thread)
{
    struct pp_snapshot *snapshot = &watcher->walker.snapshot;
    struct pp_frames *frames = &watcher->frames[thread];
    damaged_next_step(watcher->target);
    pp_plan_add(&watcher->plans[thread], &state->frames, 1);
    pp_snapshot_take(snapshot, watcher->runtime.heap, watcher->plans[thread],
                     &(struct pp_range){state->address, 8}, 1);
    const enum pp_walk_result result =
        pp_walk(&watcher->walker, &watcher->codes, state->address, state->id, watcher->now, frames);
    pp_snapshot_witnesses(snapshot);
    pp_snapshot_replan(snapshot, &watcher->plans[thread]);
    REQUIRE(arrlen(frames->items) <= PP_MAX_FRAMES);
    REQUIRE(!watcher->healthy || thread ||
            (result == PP_WALK_WHOLE && arrlen(frames->items) >= WORLD_DEPTH));
    if (result > PP_WALK_REPAIRED)
        return;
    PP_EACH (frame, frames->items)
        look_up_line(watcher, frame);
    interleave(watcher, frames);
    pp_collector_boundary(&(struct pp_target){.runtime = watcher->runtime},
                          &(struct pp_watched_state){.frames = *frames},
                          &(struct pp_collection){0});
    if (arrlen(frames->items) && arrlast(frames->items).code)
        read_locals(watcher, state->address, frames);
}

static void read_task(struct watcher *watcher, uint64_t task)
{
    struct pp_task_reading *reading = &watcher->reading;
    damaged_next_step(watcher->target);
    pp_read_task(&watcher->reader, watcher->registry.helpers, task, reading);
    pp_evidence_digest(&watcher->reader.evidence);
    const bool holds = pp_evidence_holds(&watcher->reader.evidence, watcher->runtime.heap);
    if (watcher->healthy && task == watcher->target->world->innermost_task)
        REQUIRE(holds && arrlen(reading->parts) == 4 && arrlen(reading->frames) == 8);
    if (reading->status >= PP_TASK_DONE)
        return;
    char name[PP_TASK_NAME_SIZE];
    REQUIRE(!pp_read_task_name(&watcher->runtime, reading->name, name) || pp_text_is_utf8(name));
    pp_coroutine_thread(&watcher->runtime, reading->coroutine);
    PP_EACH (raw, reading->frames) {
        struct pp_frame frame = {.raw = *raw};
        if (!pp_frame_resolve(&watcher->codes, watcher->now, &frame))
            break;
        look_up_line(watcher, &frame);
    }
}

static void read_tasks(struct watcher *watcher, uint64_t interpreter, uint64_t state)
{
    const struct pp_runtime *runtime = &watcher->runtime;
    struct pp_task_registry *registry = &watcher->registry;
    damaged_next_step(watcher->target);
    if (pp_task_registry_locate(registry, runtime, interpreter))
        pp_task_set_update(&registry->scheduled, runtime, &watcher->changes);
    REQUIRE(!watcher->healthy || arrlen(watcher->changes.added) == 2);
    if (pp_has(runtime->layout.task.node) && pp_task_list_locate(registry, runtime, state))
        read_task(watcher, pp_task_before(runtime, state + registry->list_head));
    for (ptrdiff_t i = 0; i < MIN(arrlen(watcher->changes.added), MAX_TASKS); i++)
        read_task(watcher, watcher->changes.added[i]);
}

static void read_interpreter(struct watcher *watcher, const struct pp_interpreter *interpreter)
{
    const struct pp_runtime *runtime = &watcher->runtime;
    PP_AUTO(pp_drop_memory) uint8_t *gil = pp_alloc(interpreter->gil.size);
    PP_AUTO(pp_drop_memory) uint8_t *gc = pp_alloc(interpreter->gc.size);
    if (pp_read(runtime->heap, interpreter->gil.address, gil, interpreter->gil.size))
        pp_decode_gil(&runtime->layout, gil);
    if (pp_read(runtime->heap, interpreter->gc.address, gc, interpreter->gc.size))
        pp_decode_collection(&runtime->layout, gc);

    damaged_next_step(watcher->target);
    char name[PP_THREAD_NAME_SIZE];
    struct pp_thread_names *names = pp_thread_names_new(runtime, interpreter->address);
    const bool named = pp_thread_name(names, WORLD_PTHREAD, name);
    pp_thread_names_free(names);
    REQUIRE(!watcher->healthy || (named && !strcmp(name, "worker")));

    struct pp_dict modules;
    uint64_t position = 0, key, value;
    if (pp_dict_open(
            runtime,
            pp_read_word(runtime->heap, interpreter->address + runtime->layout.interpreter.modules),
            &modules))
        pp_dict_next(&modules, &position, &key, &value);
}

static void sample(struct watcher *watcher, int64_t pause)
{
    const struct pp_runtime *runtime = &watcher->runtime;
    watcher->now += pause;
    damaged_next_step(watcher->target);
    pp_code_cache_trim(&watcher->codes);
    if (watcher->pages)
        pp_page_cache_forget(watcher->pages);
    struct pp_interpreter interpreter;
    uint64_t first;
    if (pp_is_finalizing(runtime, runtime->heap) ||
        !pp_read_interpreter(runtime, runtime->heap, pp_first_interpreter(runtime, runtime->heap),
                             &interpreter, &first)) {
        REQUIRE(!watcher->healthy);
        return;
    }
    read_interpreter(watcher, &interpreter);
    struct pp_thread_state state = {.next = first};
    for (int i = 0;
         i < MAX_THREADS &&
         pp_read_thread_state(runtime, runtime->heap, interpreter.address, state.next, &state);
         i++)
        walk(watcher, &state, i);
    read_tasks(watcher, interpreter.address, first);
}

/* The layout that a target publishes is its to damage too. */
static bool attach(struct watcher *watcher, uint8_t flags)
{
    const struct world *world = watcher->target->world;
    struct pp_runtime *runtime = &watcher->runtime;
    *runtime = world->runtime;
    runtime->heap = &watcher->target->memory;
    if (flags & HASH_UNKNOWN)
        runtime->str_hash.rounds = 0;
    struct pp_error error;
    if (!pp_layout_read(runtime->heap, runtime->address, &world->version, &runtime->layout,
                        &error)) {
        REQUIRE(!watcher->healthy);
        return false;
    }
    watcher->codes.runtime = runtime;
    watcher->pages = flags & CACHED_PAGES ? pp_page_cache_new(runtime->heap) : NULL;
    watcher->reader.runtime = *runtime;
    watcher->reader.runtime.heap = watcher->reader.evidence.memory =
        watcher->pages ? &watcher->pages->memory : runtime->heap;
    return true;
}

static void detach(struct watcher *watcher)
{
    for (int i = 0; i < MAX_THREADS; i++) {
        pp_frames_free(&watcher->frames[i]);
        arrfree(watcher->plans[i]);
    }
    pp_code_cache_clear(&watcher->codes);
    pp_walker_free(&watcher->walker);
    pp_async_reader_free(&watcher->reader);
    pp_task_reading_free(&watcher->reading);
    pp_task_registry_close(&watcher->registry, &watcher->changes);
    arrfree(watcher->changes.added);
    arrfree(watcher->changes.removed);
    free(watcher->pages);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct damaged target;
    if (size < 2)
        return 0;
    damaged_begin(&target, world_get(data[0] % world_count()), data[1] & ENDLESS);
    struct watcher watcher = {.target = &target, .now = PP_SECOND, .healthy = true};
    for (size_t at = 2, samples = 0; samples < MAX_SAMPLES; at += sizeof(struct edit)) {
        struct edit edit = {0};
        const bool is_last = at + sizeof edit > size;
        if (!is_last)
            memcpy(&edit, data + at, sizeof edit);
        if (edit.kind % EDIT_KINDS != EDIT_NONE) {
            damaged_edit(&target, edit);
            watcher.healthy = false;
            continue;
        }
        if (!samples++ && !attach(&watcher, data[1]))
            break;
        watcher.native_roles = edit.value;
        sample(&watcher, edit.detail * edit.detail * PP_MILLISECOND + is_last);
        if (is_last)
            break;
    }
    detach(&watcher);
    return 0;
}
