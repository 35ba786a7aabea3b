#include "tests/fuzz/support/world.h"

#include "base/containers.h"
#include "python/frames.h"
#include "python/known_layouts.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/world_objects.h"

enum { LOCALS = 3, STACK_WORDS = 3, CODE_UNITS = 12, IN_CELL = 0x40, STATE_SIZE = 2048 };

static const struct build {
    uint8_t minor;
    bool free_threaded;
    struct {
        int32_t position, value;
    } published[96];
} BUILDS[] = {
/* clang-format off */
#define BEGIN(minor, free_threaded) {minor, free_threaded, {{0, 0},
#define MEASURED(field, value)
#define PUBLISHED(field, value, position) {position, value},
#define GIL_BASE(position)
#define END }},
/* clang-format on */
#include PP_LAYOUTS
};

static int32_t frame_size(const struct pp_layout *layout)
{
    return layout->frame.locals + 8 * (LOCALS + STACK_WORDS);
}

static uint64_t new_code(struct world *world, const char *name)
{
    static const char LINES[] = "\x80\x01\xd9\x04\x05\xe8\x43\x01\xf1\x02\x01\x01\x01\xf8";
    static const char YIELDS[] = "\x48\x02\x48\x02\x48\x02\x48\x02";
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t code = new_object(world, "code", 0, layout->code.size + 2 * CODE_UNITS);
    const uint64_t text = new_str(world, name), cell_name = new_str(world, "cell");
    if (pp_has(layout->code.bytecode)) {
        put(world, code, layout->object.item_count, CODE_UNITS);
        put(world, code, layout->code.bytecode, pp_u64_at(YIELDS, 0));
    }
    if (pp_has(layout->code.bytecode_copies))
        put(world, code, layout->code.bytecode_copies,
            new_holder(world, "copies", 16, code + layout->code.bytecode));
    put(world, code, layout->await.bytecode, new_bytes(world, YIELDS, sizeof YIELDS));
    put(world, code, layout->code.name, text);
    put(world, code, layout->code.qualified_name, text);
    put(world, code, layout->code.filename, new_wide_str(world, 4));
    put(world, code, layout->code.line_table, new_bytes(world, LINES, sizeof LINES));
    put_sized(world, code, layout->code.first_line, 10, 4);
    put_sized(world, code, layout->code.first_traceable, 1, 4);
    put_sized(world, code, layout->code.version, *name % 2, 4);
    put_sized(world, code, layout->code.frame_words, frame_size(layout) / 8, 4);
    put_sized(world, code, layout->code.local_count, LOCALS, 4);
    put_sized(world, code, layout->code.stack_size, STACK_WORDS, 4);
    put_sized(world, code, layout->locals.positional_count, 1, 4);
    put_sized(world, code, layout->locals.flags, 0, 4);
    const bool has_kinds = pp_has(layout->locals.kinds);
    put(world, code, layout->locals.names,
        new_tuple(world, ITEMS(text, text, has_kinds ? cell_name : 0)));
    put(world, code, layout->locals.cell_names, new_tuple(world, ITEMS(cell_name)));
    put(world, code, layout->locals.kinds, new_bytes(world, (char[]){0, 0, IN_CELL}, LOCALS));
    return code;
}

static uint64_t put_frame(struct world *world, uint64_t frame, uint64_t previous, uint64_t code,
                          enum pp_frame_owner owner)
{
    const struct pp_layout *layout = &world->runtime.layout;
    arrput(world->objects, frame);
    put(world, frame, layout->frame.previous, previous);
    put(world, frame, layout->frame.code, code);
    put(world, frame, layout->frame.globals, WORLD_START);
    put(world, frame, layout->frame.instruction_pointer, code + layout->code.bytecode + 4);
    put_sized(world, frame, layout->frame.instruction_index, 2, 4);
    put_sized(world, frame, layout->frame.bytecode_copy, owner == PP_OWNER_GENERATOR, 4);
    put_sized(world, frame, layout->frame.owner, owner, 1);
    put_sized(world, frame, layout->frame.is_entry, 1, 1);
    return frame;
}

static uint64_t frame_of(const struct world *world, uint64_t generator)
{
    const int32_t embedded = world->runtime.layout.generator.frame;
    return generator + (pp_has(embedded) ? embedded : 128);
}

static uint64_t new_generator(struct world *world, const char *type, uint64_t code,
                              uint64_t awaited)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t generator = new_object(world, type, 0, 128 + frame_size(layout));
    const uint64_t frame =
        put_frame(world, frame_of(world, generator), 0, code, PP_OWNER_GENERATOR);
    const uint64_t stack = frame + layout->frame.locals;
    put(world, generator, layout->await.frame_object, frame);
    put_sized(world, generator, layout->generator.state, layout->generator.running - 1L, 1);
    put(world, generator, layout->generator.exception_state + layout->exception_state.previous, 0);
    put(world, frame, layout->await.top, stack + 8 * layout->await.slot);
    put(world, frame, layout->await.base, stack);
    put_sized(world, frame, layout->await.depth, layout->await.slot, 4);
    put(world, stack, 0, awaited);
    return generator;
}

static void put_values(struct world *world, uint64_t frame)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t number = new_int(world, 5), bytes = new_bytes(world, "a\n\xff", 3);
    const uint64_t truth = new_int(world, 1), subclass = new_list(world, ITEMS(number));
    put(world, truth, layout->object.type, new_type(world, "bool", PP_INT));
    put(world, subclass, layout->object.type, new_type(world, "Path", PP_LIST));
    const uint64_t array = new_holder(world, "bytearray", layout->value.array_start, bytes);
    put(world, array, layout->object.item_count, 2);
    const uint64_t real = new_holder(world, "float", layout->value.real, 0x3ff8000000000000);
    const uint64_t sets = new_tuple(world, ITEMS(new_set(world, "set", ITEMS(number, real)),
                                                 new_set(world, "frozenset", ITEMS(bytes))));
    const uint64_t locals = frame + layout->frame.locals;
    put(world, locals, 0,
        new_list(world, ITEMS(truth, subclass, array, new_object(world, "NoneType", 0, 32),
                              new_wide_str(world, 1), new_wide_str(world, 2))));
    put(world, locals, 8, new_dict(world, ITEMS(new_str(world, "key"), sets)));
    put(world, locals, 16, new_holder(world, "cell", layout->value.cell_contents, number));
}

static uint64_t new_chunk(struct world *world, uint64_t previous, int32_t words)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t chunk = new_block(world, 64 + 3 * frame_size(layout));
    put(world, chunk, layout->chunk.previous, previous);
    put(world, chunk, layout->chunk.top, words);
    return chunk;
}

/* Two frames in each of two chunks, with a running generator between them. */
static void put_stack(struct world *world, uint64_t state)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const int32_t size = frame_size(layout);
    const int32_t data = pp_has(layout->chunk.data) ? layout->chunk.data : 0;
    const uint64_t outer = new_code(world, "outer"), inner = new_code(world, "nested");
    const uint64_t old = new_chunk(world, 0, 1 + 2 * size / 8), new = new_chunk(world, old, 0);
    uint64_t frame = 0;
    if (pp_has(layout->frame.owner) && !pp_has(layout->frame.is_entry))
        frame = put_frame(world, new_block(world, size), 0, 0, PP_OWNER_ENTRY);
    frame = put_frame(world, old + data + 8, frame, outer, PP_OWNER_THREAD);
    frame = put_frame(world, frame + size, frame, inner, PP_OWNER_THREAD);
    const uint64_t generator = new_generator(world, "generator", outer, 0);
    const uint64_t exceptions = generator + layout->generator.exception_state;
    put(world, exceptions, layout->exception_state.previous,
        state + layout->task.outermost_exception_state);
    put(world, frame_of(world, generator), layout->frame.previous, frame);
    frame = put_frame(world, new + data, frame_of(world, generator), inner, PP_OWNER_THREAD);
    frame = put_frame(world, frame + size, frame, inner, PP_OWNER_THREAD);
    put_values(world, frame);
    put(world, state, layout->thread.exception_state, exceptions);
    put(world, state, layout->thread.chunk, new);
    put(world, state, layout->thread.stack_top, frame + size);
    put(world, state, layout->thread.frame, frame);
    put(world, state, layout->thread.cframe,
        new_holder(world, "cframe", layout->cframe.frame, frame));
}

static uint64_t new_future(struct world *world, const char *type)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t future = new_object(world, type, 0, 256);
    put_sized(world, future, layout->task.state, 0, 4);
    put(world, new_type(world, type, 0), layout->type.basic_size, layout->task.future_size);
    return future;
}

static uint64_t new_task(struct world *world, uint64_t coroutine, uint64_t waiter)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t task = new_future(world, "_asyncio.Task");
    put(world, task, layout->task.coroutine, coroutine);
    put(world, task, layout->task.name, new_int(world, 1));
    put(world, task, layout->task.waiter, waiter);
    return task;
}

static uint64_t new_callbacks(struct world *world, uint64_t callback)
{
    return new_list(world, ITEMS(new_tuple(world, ITEMS(callback, callback))));
}

/* From the innermost task: through gather, wait_for and a task group, to a task in Python. */
static uint64_t new_tasks_module(struct world *world, uint64_t state)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t code = new_code(world, "awaits"), helpers = new_block(world, 8);
    const uint64_t wrapper = new_holder(world, "async_generator_asend", layout->await.wrapped,
                                        new_generator(world, "async_generator", code, helpers));
    const uint64_t coroutine = new_generator(world, "coroutine", code, wrapper);
    uint64_t futures[3], tasks[3];
    for (int i = 0; i < 3; i++) {
        futures[i] = new_future(world, "_asyncio.Future");
        tasks[i] = new_task(world, coroutine, i ? futures[i - 1] : helpers);
    }
    const uint64_t gather = new_holder(world, "function", layout->callback.globals, helpers);
    put(world, gather, layout->callback.closure,
        new_tuple(world,
                  ITEMS(new_holder(world, "cell", layout->value.cell_contents, futures[0]))));
    put(world, tasks[0], layout->task.first_callback, gather);
    put(world, futures[0], layout->task.first_callback,
        new_holder(world, "builtin_function_or_method", layout->callback.builtin_self, tasks[1]));

    const uint64_t partial =
        new_holder(world, "functools.partial", layout->callback.partial_function, gather);
    put(world, partial, layout->callback.partial_arguments, new_tuple(world, ITEMS(futures[1])));
    put(world, tasks[1], layout->task.callbacks, new_callbacks(world, partial));
    put(world, futures[1], layout->task.first_callback,
        new_holder(world, "TaskWakeupMethWrapper", layout->await.wrapped, tasks[2]));

    const uint64_t group =
        new_instance(world, "TaskGroup", ITEMS(new_str(world, "_on_completed_fut"), futures[2]));
    put(world, tasks[2], layout->task.first_callback,
        new_holder(world, "method", layout->callback.method_self, group));
    const uint64_t last =
        new_instance(world, "Task",
                     ITEMS(new_str(world, "_coro"), coroutine, new_str(world, "_name"),
                           new_str(world, "main"), new_str(world, "_fut_waiter"), futures[2],
                           new_str(world, "_state"), new_str(world, "PENDING"),
                           new_str(world, "_callbacks"), new_callbacks(world, gather)));
    put(world, futures[2], layout->task.first_callback,
        new_holder(world, "method", layout->callback.method_self, last));

    if (pp_has(layout->task.node)) {
        const uint64_t head = state + STATE_SIZE / 2, node = tasks[1] + layout->task.node;
        for (int32_t link = 0; link <= 8; link += 8) {
            put(world, head, link, node);
            put(world, node, link, head);
        }
    }
    world->innermost_task = tasks[0];
    const uint64_t weak_set =
        new_instance(world, "WeakSet",
                     ITEMS(new_str(world, "data"), new_set(world, "set", ITEMS(tasks[0], last))));
    return new_module(
        world, ITEMS(new_str(world, "_all_tasks"), weak_set, new_str(world, "gather"), gather));
}

static uint64_t new_thread_state(struct world *world, uint64_t interpreter, uint64_t next)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t state = new_block(world, STATE_SIZE);
    put(world, state, layout->thread.interpreter, interpreter);
    put(world, state, layout->thread.next, next);
    put(world, state, layout->thread.id, WORLD_THREAD_ID - !next);
    put(world, state, layout->thread.pthread, WORLD_PTHREAD);
    put_sized(world, state, layout->thread.attached, 1, 4);
    return state;
}

static uint64_t new_interpreter(struct world *world)
{
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t interpreter = new_block(world, 16384);
    const uint64_t state =
        new_thread_state(world, interpreter, new_thread_state(world, interpreter, 0));
    put(world, interpreter, layout->interpreter.next, 0);
    put(world, interpreter, layout->interpreter.first_thread, state);
    put(world, interpreter, layout->interpreter.gil, new_block(world, layout->gil.size));
    put_stack(world, state);
    const uint64_t thread =
        new_instance(world, "Thread", ITEMS(new_str(world, "_name"), new_str(world, "worker")));
    const uint64_t active = new_dict(world, ITEMS(new_int(world, WORLD_PTHREAD), thread));
    const uint64_t threading = new_module(world, ITEMS(new_str(world, "_active"), active));
    put(world, interpreter, layout->interpreter.modules,
        new_dict(world, ITEMS(new_str(world, "threading"), threading,
                              new_str(world, "asyncio.tasks"), new_tasks_module(world, state))));
    return interpreter;
}

void world_build(struct world *world, size_t index)
{
    const struct build *build = &BUILDS[index];
    struct pp_runtime *runtime = &world->runtime;
    const struct pp_version version = {3, build->minor, 9, PP_FINAL, 0, build->free_threaded};
    struct pp_error error;
    REQUIRE(pp_layout_for(&version, &runtime->layout, &error));
    world->version = version;
    runtime->str_hash.rounds = runtime->layout.str.hash_rounds;
    runtime->address = new_block(world, PP_PAGE);
    memcpy(world->bytes + (runtime->address - WORLD_START), "xdebugpy", 8);
    for (size_t i = 1; build->published[i].position; i++)
        put(world, runtime->address, build->published[i].position, build->published[i].value);
    runtime->code_type = new_type(world, "code", 0);
    put(world, runtime->address, runtime->layout.runtime.first_interpreter, new_interpreter(world));
}

size_t world_count(void)
{
    return PP_COUNT(BUILDS);
}

const struct world *world_get(size_t index)
{
    static struct world worlds[PP_COUNT(BUILDS)];
    if (!worlds[index].used)
        world_build(&worlds[index], index);
    return &worlds[index];
}
