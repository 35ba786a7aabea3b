/* The sampler's walk of a target's lists of interpreters, thread states and tasks. An input is laid
 * out as for fuzz_memory, but most of its edits fall on the links and ids of those lists. */
#include "base/clock.h"
#include "base/containers.h"
#include "python/known_layouts.h"
#include "python/libc_threads.h"
#include "sampler/roster.h"
#include "sampler/tasks/tasks.h"
#include "tests/fuzz/support/damage.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/process.h"
#include "tests/fuzz/support/world_objects.h"

enum { ENDLESS = 1, WITH_TASKS = 2, NESTED = 4 };
enum { MAX_WORLDS = 16, MAX_SAMPLES = 4, THREADS = 4, TID_OFFSET = 64, ANY_FIELD = 0xc000 };

/* So that no id from an input reaches the kernel. Each repetition of
 * an endless world has threads of its own. */
STAND_IN(bool, pp_os_thread_exists)(pid_t pid, pid_t tid)
{
    REQUIRE(pid == FUZZ_PID && tid > 0);
    return tid % WORLD_SIZE <= THREADS;
}

/* The usual world, with more threads and two subinterpreters. */
struct crowded_world {
    struct world world;
    size_t first_field, first_object; /* Of those that were added. */
    uint64_t pthreads[1 + THREADS];
};

static uint64_t add_state(struct crowded_world *crowded, uint64_t interpreter, uint64_t next,
                          uint64_t id, pid_t tid)
{
    struct world *world = &crowded->world;
    const struct pp_layout *layout = &world->runtime.layout;
    const uint64_t state = new_block(world, 2048), pthread = crowded->pthreads[tid];
    put(world, interpreter, layout->interpreter.first_thread, state);
    put(world, state, layout->thread.interpreter, interpreter);
    put(world, state, layout->thread.next, next);
    put(world, state, layout->thread.id, id);
    put(world, state, layout->thread.pthread, pthread);
    put(world, state, layout->thread.native_id, tid);
    /* The thread's C stack holds a frame, or its address. */
    put(world, state, layout->thread.frame, pthread - 1024);
    put(world, state, layout->thread.cframe, pthread - 8);
    put(world, pthread - 1024, layout->frame.previous, 0);
    put(world, pthread - 8, 0, pthread - 1024);
    return state;
}

static uint64_t word_at(const struct world *world, uint64_t address)
{
    return pp_u64_at(world->bytes, (ptrdiff_t)(address - WORLD_START));
}

static void build(struct crowded_world *crowded, size_t index)
{
    struct world *world = &crowded->world;
    const struct pp_layout *layout = &world->runtime.layout;
    world_build(world, index);
    crowded->first_field = arrlenu(world->fields);
    crowded->first_object = arrlenu(world->objects);
    for (pid_t tid = 1; tid <= THREADS; tid++) {
        crowded->pthreads[tid] = new_block(world, 2048) + 1024;
        put_sized(world, crowded->pthreads[tid], TID_OFFSET, tid, sizeof tid);
    }
    const uint64_t head = world->runtime.address + layout->runtime.first_interpreter;
    uint64_t interpreter = word_at(world, head);
    uint64_t state = word_at(world, interpreter + layout->interpreter.first_thread);
    arrput(world->objects, interpreter);
    put(world, interpreter, layout->interpreter.next, 0);
    put(world, interpreter, layout->interpreter.id, 0);
    put(world, state, layout->thread.native_id, FUZZ_PID);
    if (!pp_has(layout->thread.native_id))
        put(world, state, layout->thread.pthread, crowded->pthreads[FUZZ_PID]);
    for (pid_t tid = 2; tid <= THREADS; tid++)
        state = add_state(crowded, interpreter, state, WORLD_THREAD_ID + tid, tid);

    for (pid_t id = 1; id <= 2; id++) {
        const uint64_t older = interpreter;
        interpreter = new_block(world, 8192);
        put(world, interpreter, layout->interpreter.next, older);
        put(world, interpreter, layout->interpreter.id, id);
        put(world, interpreter, layout->interpreter.gil, WORLD_START);
        add_state(crowded, interpreter, add_state(crowded, interpreter, 0, 1, 1 + id), 2, THREADS);
    }
    put(world, head, 0, interpreter);
}

static struct edit aim(const struct crowded_world *crowded, struct edit edit)
{
    const struct world *world = &crowded->world;
    if (edit.field >= ANY_FIELD)
        return edit;
    const size_t fields = arrlenu(world->fields) - crowded->first_field;
    const size_t objects = arrlenu(world->objects) - crowded->first_object;
    edit.field = crowded->first_field + edit.field % fields;
    if (edit.kind % EDIT_KINDS == EDIT_POINT)
        edit.value = (int32_t)(crowded->first_object + (uint32_t)edit.value % objects);
    if (edit.kind % EDIT_KINDS == EDIT_COPY)
        edit.value = (int32_t)(crowded->first_field + (uint32_t)edit.value % fields);
    return edit;
}

static void check_roster(struct pp_target *target, bool healthy)
{
    ptrdiff_t bound = 0;
    for (ptrdiff_t i = 0; i < hmlen(target->threads); i++) {
        const struct pp_thread *thread = target->threads[i].value;
        PP_EACH (state, thread->states)
            REQUIRE((*state)->thread == thread &&
                    hmget(target->states, (*state)->address) == *state);
        bound += arrlen(thread->states);
    }
    REQUIRE(!healthy || (arrlen(target->interpreters) == 3 && hmlen(target->states) == 9 &&
                         (target->nested || (hmlen(target->threads) == THREADS && bound >= 7))));
    for (ptrdiff_t i = 0; i < hmlen(target->states); i++)
        bound -= target->states[i].value->thread != NULL;
    REQUIRE(!bound);
    /* One that is listed again with each walk would be a leak. */
    const struct pp_state_key *unbound = target->unbound_states;
    for (ptrdiff_t last = hmlen(unbound) - 1, i = 0; i < last; i++)
        REQUIRE(unbound[i].key != unbound[last].key);
}

static void end_thread(struct pp_target *target, size_t index, int64_t now)
{
    arrfree(target->hot);
    pp_roster_drop_thread(target, target->threads[index].value, now, PP_THREAD_ENDED);
}

/* The edit that asks for a sample can also end a thread. */
static void sample(struct pp_target *target, struct damaged *memory, struct edit edit, bool healthy)
{
    const int64_t now = pp_now();
    damaged_next_step(memory);
    pp_roster_discover_states(target);
    check_roster(target, healthy);
    damaged_next_step(memory);
    if (target->tasks)
        pp_tasks_work(target->tasks, &(struct pp_moment){.round = now, .now = now});
    if (!hmlen(target->threads))
        return;
    const size_t chosen = edit.field % hmlenu(target->threads);
    damaged_next_step(memory);
    pp_roster_update_name(target, target->threads[chosen].value, now);
    if (edit.detail % 2)
        end_thread(target, chosen, now);
}

static void watch(struct pp_target *target, const struct crowded_world *crowded,
                  struct damaged *memory, const uint8_t *edits, size_t size)
{
    bool healthy = true;
    for (size_t at = 0, samples = 0; samples < MAX_SAMPLES; at += sizeof(struct edit)) {
        struct edit edit = {0};
        const bool is_last = at + sizeof edit > size;
        if (!is_last)
            memcpy(&edit, edits + at, sizeof edit);
        if (edit.kind % EDIT_KINDS != EDIT_NONE) {
            damaged_edit(memory, aim(crowded, edit));
            healthy = false;
            continue;
        }
        sample(target, memory, edit, healthy);
        healthy = false;
        samples = is_last ? MAX_SAMPLES : samples + 1;
    }
    damaged_next_step(memory);
    if (hmlen(target->states))
        pp_libc_find_thread_fields(target->process, NULL, target->states[0].key, &target->runtime);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct crowded_world worlds[MAX_WORLDS];
    static struct damaged memory;
    if (size < 2)
        return 0;
    REQUIRE(world_count() <= MAX_WORLDS);
    struct crowded_world *crowded = &worlds[data[0] % world_count()];
    if (!crowded->world.used)
        build(crowded, crowded - worlds);
    damaged_begin(&memory, &crowded->world, data[1] & ENDLESS);

    PP_AUTO(pp_profile_drop) struct pp_profile *profile = pp_profile_new();
    struct pp_context context = {.ledger = {.profile = profile, .period = PP_SECOND}};
    struct pp_process process = {.pid = FUZZ_PID,
                                 .directory = fuzz_process_directory(),
                                 .stacks = memory.memory,
                                 .heap = memory.memory};
    struct pp_target target = {.context = &context,
                               .process = &process,
                               .runtime = crowded->world.runtime,
                               .codes.runtime = &target.runtime,
                               .nested = data[1] & NESTED,
                               .home = PP_NO_CORE};
    target.runtime.heap = &process.heap;
    target.runtime.tid_offset = TID_OFFSET;
    target.tasks = data[1] & WITH_TASKS ? pp_tasks_open(&target) : NULL;

    watch(&target, crowded, &memory, data + 2, size - 2);

    if (target.tasks)
        pp_tasks_close(target.tasks, 0);
    while (hmlen(target.threads))
        end_thread(&target, 0, 0);
    pp_roster_free(&target);
    pp_code_cache_clear(&target.codes);
    pp_task_ledger_free(&context.task_ledger);
    pp_walker_free(&context.walker);
    return 0;
}
