#include "sampler/roster.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/cycle.h"
#include "proc/procfs.h"
#include "sampler/borrowed.h"

enum {
    MAX_INTERPRETERS = 1024,
    MAX_STATES = 200000,
    MAX_STATES_OF_A_THREAD = 64,
    MAX_BINDING_ATTEMPTS = 64,
    MAX_BINDING_EFFORT = 100000,
};
#define FIRST_NAME_INTERVAL (250 * PP_MICROSECOND)
#define LAST_NAME_INTERVAL (10 * PP_SECOND)
#define CPU_BETWEEN_NAMES (250 * PP_MILLISECOND)
#define LASTING_NAME (100 * PP_MILLISECOND)

/* One walk of all the lists. */
struct walk {
    int steps;
    int effort;  /* Reads for binding, whose bounds would multiply with that of `steps`. */
    bool listed; /* The kernel's threads. */
};

void pp_roster_heat(struct pp_target *target, struct pp_thread *thread)
{
    thread->quiet_ticks = 0;
    if (!thread->hot)
        arrput(target->hot, thread);
    thread->hot = true;
}

void pp_roster_cool(struct pp_thread *thread)
{
    thread->hot = false;
    pp_os_thread_close(&thread->os, PP_OS_THREAD_SYSCALL);
    PP_EACH (state, thread->states)
        pp_frames_free(&(*state)->frames);
}

static struct pp_thread *add_thread(struct pp_target *target, pid_t tid)
{
    struct pp_os_thread os = pp_os_thread_of(target->process->directory, tid);
    struct pp_thread *thread = pp_alloc(sizeof *thread);
    bool nested;
    *thread = (struct pp_thread){
        .os = os,
        .inner_id = target->nested ? pp_os_thread_inner_id(&os, &nested) : tid,
        .ran = true,
        .newborn = target->sees_births,
        .core = PP_NO_CORE,
        .home = PP_NO_CORE,
        /* A thread is mostly named as it starts. */
        .name_interval = target->sees_births ? FIRST_NAME_INTERVAL : LAST_NAME_INTERVAL,
    };
    hmput(target->threads, tid, thread);
    hmput(target->threads_by_inner_id, thread->inner_id, thread);
    pp_roster_heat(target, thread);
    target->context->quality.threads++;
    return thread;
}

void pp_roster_discover_threads(struct pp_target *target)
{
    PP_AUTO(pp_drop_array) pid_t *tids = pp_procfs_list_ids(target->process->directory, "task");
    PP_EACH (tid, tids) {
        pp_guest_mind_the_time(&target->context->guest);
        if (!hmget(target->threads, *tid))
            add_thread(target, *tid);
    }
}

static struct pp_thread *thread_with_id(struct pp_target *target, pid_t inner_id, bool *listed)
{
    struct pp_thread *thread = hmget(target->threads_by_inner_id, inner_id);
    if (thread || inner_id <= 0)
        return thread;
    if (!target->nested)
        return pp_os_thread_exists(target->process->pid, inner_id) ? add_thread(target, inner_id)
                                                                   : NULL;
    if (!*listed)
        pp_roster_discover_threads(target);
    *listed = true;
    return hmget(target->threads_by_inner_id, inner_id);
}

static struct pp_thread *thread_of(struct pp_target *target, const struct pp_thread_state *state,
                                   bool borrowed, struct walk *walk)
{
    if (borrowed) {
        struct pp_thread *borrower = pp_find_borrower(target, state, &walk->effort);
        return borrower ? borrower : hmget(target->threads, target->process->pid);
    }
    struct pp_thread *thread = thread_with_id(target, state->native_id, &walk->listed);
    /* Before 3.11 there is no native id, and after a fork from C it is still the parent's. */
    int32_t inner_id;
    if (!thread && state->pthread && pp_has(target->runtime.tid_offset) &&
        pp_read(target->runtime.heap, state->pthread + (uint64_t)target->runtime.tid_offset,
                &inner_id, sizeof inner_id))
        thread = thread_with_id(target, inner_id, &walk->listed);
    return thread;
}

static bool reread(const struct pp_target *target, const struct pp_watched_state *state,
                   struct pp_thread_state *python)
{
    return pp_read_thread_state(&target->runtime, &target->process->stacks,
                                state->interpreter->python.address, state->address, python) &&
           python->id == state->id;
}

static void unbind_state(struct pp_watched_state *state)
{
    if (!state->thread)
        return;
    for (ptrdiff_t i = arrlen(state->thread->states); i--;)
        if (state->thread->states[i] == state)
            arrdel(state->thread->states, i);
    state->thread->stack = 0;
    state->thread = NULL;
}

static void bind_state(struct pp_target *target, struct pp_watched_state *state,
                       const struct pp_thread_state *python, struct walk *walk)
{
    /* Until it has frames, a state may still carry the ids of the thread that created it. */
    if (!python->has_frames || walk->effort > MAX_BINDING_EFFORT)
        return;
    bool borrowed = pp_state_may_be_borrowed(target, state);
    struct pp_thread *thread = thread_of(target, python, borrowed, walk);
    state->binding_attempts += !thread;
    if (!thread || thread == state->thread)
        return;
    unbind_state(state);

    walk->effort += (int)arrlen(thread->states);
    /* A C thread that calls into Python leaves a dead state behind each time. */
    for (ptrdiff_t i = arrlen(thread->states); i--;) {
        struct pp_thread_state other;
        if (!reread(target, thread->states[i], &other) ||
            (thread->states[i]->interpreter == state->interpreter && !other.has_frames))
            pp_roster_drop_state(target, thread->states[i]);
    }
    if (arrlen(thread->states) >= MAX_STATES_OF_A_THREAD)
        return;
    ptrdiff_t place = arrlen(thread->states);
    while (place &&
           thread->states[place - 1]->interpreter->python.id > state->interpreter->python.id)
        place--;
    arrins(thread->states, place, state);
    state->thread = thread;
    const struct pp_range likely[] = {
        {state->address, (uint64_t)target->runtime.layout.thread.size},
        {python->c_stack, 2 * sizeof(uint64_t)},
        python->frames,
    };
    pp_plan_add(&state->plan, likely, PP_COUNT(likely));
    thread->pthread = borrowed ? thread->pthread : python->pthread;
    thread->stack = 0;
    thread->ran = true;
    thread->name_due = 0;
    pp_roster_heat(target, thread);
}

void pp_roster_drop_state(struct pp_target *target, struct pp_watched_state *state)
{
    unbind_state(state);
    if (target->prefetched == state)
        target->prefetched = NULL;
    (void)hmdel(target->states, state->address);
    arrfree(state->plan);
    pp_frames_free(&state->frames);
    free(state);
}

/* The list is newest first, so the first state that we know ends the new ones. */
static void add_new_states(struct pp_target *target, struct pp_watched_interpreter *interpreter,
                           uint64_t address, struct walk *walk)
{
    struct pp_cycle cycle = {0};
    while (address && !pp_cycle_closes(&cycle, address) && walk->steps++ < MAX_STATES) {
        pp_guest_mind_the_time(&target->context->guest);
        struct pp_thread_state python;
        if (!pp_read_thread_state(&target->runtime, &target->process->stacks,
                                  interpreter->python.address, address, &python)) {
            interpreter->listed = false;
            return;
        }
        struct pp_watched_state *state = hmget(target->states, address);
        if (state && state->id == python.id && state->interpreter == interpreter) {
            if (interpreter->listed)
                return;
        } else if (hmlen(target->states) < MAX_STATES) {
            if (state)
                pp_roster_drop_state(target, state);
            state = pp_alloc(sizeof *state);
            *state = (struct pp_watched_state){address, python.id, .interpreter = interpreter};
            hmput(target->states, address, state);
            /* A subinterpreter's states wait until their threads are known from the main one. */
            if (!interpreter->python.id)
                bind_state(target, state, &python, walk);
            if (!state->thread)
                hmputs(target->unbound_states, ((struct pp_state_key){address, python.id}));
        }
        address = python.next;
    }
    interpreter->listed = true;
}

static void bind_unbound_states(struct pp_target *target, struct walk *walk)
{
    walk->listed = false;
    for (ptrdiff_t i = hmlen(target->unbound_states); i--;) {
        pp_guest_mind_the_time(&target->context->guest);
        struct pp_state_key unbound = target->unbound_states[i];
        struct pp_watched_state *state = hmget(target->states, unbound.key);
        struct pp_thread_state python;
        if (state && state->id == unbound.id) {
            if (!reread(target, state, &python)) {
                pp_roster_drop_state(target, state);
            } else {
                bind_state(target, state, &python, walk);
                /* Another thread may borrow it next. */
                if ((!state->thread && state->binding_attempts < MAX_BINDING_ATTEMPTS) ||
                    pp_state_may_be_borrowed(target, state))
                    continue;
            }
        }
        (void)hmdel(target->unbound_states, unbound.key);
    }
}

static void drop_interpreter(struct pp_target *target, struct pp_watched_interpreter *interpreter)
{
    for (ptrdiff_t i = hmlen(target->states); i--;)
        if (target->states[i].value->interpreter == interpreter)
            pp_roster_drop_state(target, target->states[i].value);
    pp_thread_names_free(interpreter->names);
    free(interpreter);
}

/* Takes it out of the target's list, if it is there. */
static struct pp_watched_interpreter *claim_interpreter(struct pp_target *target,
                                                        const struct pp_interpreter *python)
{
    struct pp_watched_interpreter *interpreter = NULL;
    for (ptrdiff_t i = arrlen(target->interpreters); !interpreter && i--;) {
        const struct pp_interpreter *known = &target->interpreters[i]->python;
        if (known->address == python->address && known->id == python->id) {
            interpreter = target->interpreters[i];
            arrdel(target->interpreters, i);
        }
    }
    if (!interpreter) {
        interpreter = pp_alloc(sizeof *interpreter);
        interpreter->names = pp_thread_names_new(&target->runtime, python->address);
    }
    interpreter->python = *python;
    return interpreter;
}

bool pp_roster_discover_states(struct pp_target *target)
{
    const struct pp_memory *memory = &target->process->stacks;
    struct pp_watched_interpreter **current = NULL;
    uint64_t address = pp_first_interpreter(&target->runtime, memory), previous_id = UINT64_MAX;
    struct walk walk = {0};
    for (int count = 0; address && count < MAX_INTERPRETERS; count++) {
        struct pp_interpreter python = {0};
        uint64_t first_state;
        if (pp_read_interpreter(&target->runtime, memory, address, &python, &first_state)) {
            if (python.id >= previous_id)
                break; /* Ids fall along the list, so this is a cycle or garbage. */
            previous_id = python.id;
            struct pp_watched_interpreter *interpreter = claim_interpreter(target, &python);
            arrins(current, 0, interpreter);
            add_new_states(target, interpreter, first_state, &walk);
        }
        address = python.next;
    }
    PP_EACH (vanished, target->interpreters)
        drop_interpreter(target, *vanished);
    arrfree(target->interpreters);
    target->interpreters = current;
    bind_unbound_states(target, &walk);
    return arrlen(current);
}

void pp_roster_drop_thread(struct pp_target *target, struct pp_thread *thread, int64_t time,
                           enum pp_settlement settlement)
{
    pp_account_settle_thread(&target->context->ledger, &target->account, &thread->account, time,
                             thread->os.tid, thread->name ? thread->name : "", settlement);
    while (arrlen(thread->states)) {
        if (pp_state_may_be_borrowed(target, arrlast(thread->states)))
            unbind_state(arrlast(thread->states));
        else
            pp_roster_drop_state(target, arrlast(thread->states));
    }
    (void)hmdel(target->threads, thread->os.tid);
    (void)hmdel(target->threads_by_inner_id, thread->inner_id);
    pp_os_thread_close(&thread->os, 0);
    arrfree(thread->states);
    hmfree(thread->pause.sightings);
    free(thread->name);
    free(thread);
}

/* The next thread mostly gets the pthread_t of one that has ended, and its objects' addresses. So a
 * name counts only if the thread has frames afterwards, as its stack shows of one read ahead. */
static char *read_name(const struct pp_target *target, const struct pp_thread *thread)
{
    if (!arrlen(thread->states))
        return NULL;
    const struct pp_watched_state *state = thread->states[0];
    const char *known = pp_thread_name_read_ahead(state->interpreter->names, thread->pthread);
    if (known)
        return pp_strdup(known);
    char name[PP_THREAD_NAME_SIZE];
    struct pp_thread_state python;
    bool found = pp_thread_name(state->interpreter->names, thread->pthread, name) &&
                 (thread->os.tid == target->process->pid ||
                  (reread(target, state, &python) && python.has_frames));
    return found ? pp_strdup(name) : NULL;
}

/* A name that has lasted keeps its time. One that has not was most likely only the default. */
static void take_name(struct pp_target *target, struct pp_thread *thread, char *name, int64_t now)
{
    bool same = thread->named_since && !strcmp(name, thread->name);
    if (!same && thread->name_has_lasted)
        pp_account_settle_thread(&target->context->ledger, &target->account, &thread->account, now,
                                 thread->os.tid, thread->name, PP_THREAD_ENDED);
    if (!same)
        thread->named_since = now;
    thread->name_has_lasted = now - thread->named_since >= LASTING_NAME;
    free(thread->name);
    thread->name = name;
}

void pp_roster_update_name(struct pp_target *target, struct pp_thread *thread, int64_t now)
{
    if (now < thread->name_due && thread->clock.cpu - thread->cpu_at_naming < CPU_BETWEEN_NAMES)
        return;
    thread->cpu_at_naming = thread->clock.cpu;
    char *name = read_name(target, thread);
    /* `threading` learns of a thread only some way into its start. */
    thread->name_interval = MIN((name ? 64 : 2) * thread->name_interval, LAST_NAME_INTERVAL);
    thread->name_due = now + thread->name_interval;

    struct pp_stat stat;
    if (name) {
        take_name(target, thread, name, now);
    } else if (!thread->name && thread->os.tid == target->process->pid) {
        thread->name = pp_strdup("MainThread");
    } else if (!thread->name && pp_os_thread_read_stat(&thread->os, &stat)) {
        thread->name = pp_strdup(stat.name);
    }
}

void pp_roster_free(struct pp_target *target)
{
    PP_EACH (interpreter, target->interpreters)
        drop_interpreter(target, *interpreter);
    arrfree(target->interpreters);
    hmfree(target->unbound_states);
    arrfree(target->hot);
    hmfree(target->states);
    hmfree(target->threads);
    hmfree(target->threads_by_inner_id);
}
