#include "sampler/capture.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/containers.h"
#include "sampler/batch.h"
#include "sampler/collector.h"
#include "sampler/roster.h"
#include "sampler/stacks.h"

enum { MAX_WALKS = 10, WALKS_TO_AGREE_FROM_AFAR = 3, READS_REMEMBERED = 32 };

/* Had the thread taken its core back meanwhile, a copy would have taken longer than this. */
#define UNINTERRUPTED (60 * PP_MICROSECOND)
#define BYTES_A_NANOSECOND 2

/* Reads from another core that agree favour calm stacks over busy ones, by about the share of
 * reads that disagree. Above this share we hop whatever this one read says. */
#define CALM 0.04

/* One walk of one thread state, and what was true of the thread just after it. */
struct look {
    enum pp_walk_result result;
    bool runs_python;
    bool stood_still;
    int core;
    uint64_t switches; /* Of the GIL. */
    struct pp_collection collection;
};

enum outcome { WHOLE, ROOT_END_ONLY, MOVED_ON, STALE };

static bool is_last_holder(const struct pp_thread *thread, const struct pp_gil *gil)
{
    PP_EACH (state, thread->states)
        if ((*state)->address == gil->last_holder)
            return true;
    return false;
}

/* The collector's state and the core matter only for a thread that may be running Python. */
static void take_snapshot(struct pp_target *target, const struct pp_watched_state *state,
                          bool may_be_running)
{
    const struct pp_interpreter *interpreter = &state->interpreter->python;
    const struct pp_range witnesses[] = {
        interpreter->gil,
        interpreter->gc,
        pp_core_field(&target->runtime, state->thread->pthread),
    };
    size_t count = !may_be_running ? 1 : pp_has(target->runtime.core_offset) ? 3 : 2;
    target->prefetched = state;
    target->prefetched_on = sched_getcpu();
    target->prefetched_at = pp_now();
    pp_snapshot_take(&target->context->walker.snapshot, &target->process->stacks, state->plan,
                     witnesses, count);
}

bool pp_capture_gil(struct pp_target *target)
{
    if (!arrlen(target->interpreters))
        return false;
    const struct pp_watched_state *holder =
        target->holder_is_steady ? hmget(target->states, target->gil.last_holder) : NULL;
    struct pp_snapshot *snapshot = &target->context->walker.snapshot;
    if (holder && holder->thread && holder->thread->hot && !target->parallel) {
        take_snapshot(target, holder, true);
    } else {
        target->prefetched = NULL;
        pp_snapshot_take(snapshot, &target->process->stacks, NULL,
                         &target->interpreters[0]->python.gil, 1);
    }
    const uint8_t *bytes = pp_snapshot_witnesses(snapshot);
    if (!bytes)
        return false;
    struct pp_gil gil = pp_decode_gil(&target->runtime.layout, bytes);
    target->holder_is_steady = gil.switches == target->gil.switches;
    target->switched_since_audit |= !target->holder_is_steady;
    target->gil = gil;
    target->parallel = !gil.enabled;
    PP_EACH (interpreter, target->interpreters)
        target->parallel |=
            (*interpreter)->python.gil.address != target->interpreters[0]->python.gil.address;
    return true;
}

static int core_by_stat(struct pp_thread *thread)
{
    struct pp_stat stat;
    return pp_os_thread_read_stat(&thread->os, &stat) ? stat.core : PP_NO_CORE;
}

static struct look look_once(struct pp_target *target, struct pp_watched_state *state,
                             bool may_be_running, int64_t now)
{
    const struct pp_layout *layout = &target->runtime.layout;
    const struct pp_interpreter *interpreter = &state->interpreter->python;
    struct pp_walker *walker = &target->context->walker;
    if (target->prefetched != state && (may_be_running || !pp_batch_serve(target, state)))
        take_snapshot(target, state, may_be_running);
    target->prefetched = NULL;
    struct look look = {.core = PP_NO_CORE};
    look.result = pp_walk(walker, &target->codes, state->address, state->id, now, &state->frames);
    pp_snapshot_replan(&walker->snapshot, &state->plan);
    const uint8_t *witness = pp_snapshot_witnesses(&walker->snapshot);
    if (!witness) {
        look.result = PP_WALK_STALE; /* Its thread, or the whole process, has ended. */
        return look;
    }

    struct pp_gil gil = pp_decode_gil(layout, witness);
    bool held_last = is_last_holder(state->thread, &gil);
    look.switches = gil.switches;
    look.runs_python = gil.enabled ? gil.locked && held_last : state->frames.attached;
    /* Only a holder's stack changes, and nobody else has taken the GIL since the tick began. */
    look.stood_still = !target->parallel && !held_last && gil.switches == target->gil.switches;
    look.stood_still |= state->thread->stands_still;
    if (!may_be_running)
        return look;

    witness += interpreter->gil.size;
    if (look.runs_python)
        look.collection = pp_decode_collection(layout, witness);
    if (pp_has(target->runtime.core_offset))
        look.core = pp_i32_at(witness, (ptrdiff_t)interpreter->gc.size);
    if (look.core < 0)
        look.core = core_by_stat(state->thread);
    /* It last ran on the core that we have had throughout. Without schedstat this is gVisor or the
     * like, whose core numbers mean nothing. */
    int64_t allowed = UNINTERRUPTED + arrlen(walker->snapshot.bytes) / BYTES_A_NANOSECOND;
    look.stood_still |= look.core == target->prefetched_on && !target->coarse_clock &&
                        pp_now() - target->prefetched_at < allowed;
    return look;
}

/* A chain with no root is true only of a thread that is not running meanwhile. */
static struct look look_for_stack(struct pp_target *target, struct pp_watched_state *state,
                                  bool may_be_running, int64_t now)
{
    struct look look = look_once(target, state, may_be_running, now);
    if (look.result == PP_WALK_ROOTLESS && (look.stood_still || !look.runs_python)) {
        struct pp_walker *walker = &target->context->walker;
        walker->accepts_rootless = true;
        look.result =
            pp_walk(walker, &target->codes, state->address, state->id, now, &state->frames);
        walker->accepts_rootless = false;
    }
    return look;
}

static bool found_a_stack(const struct look *look)
{
    return look->result == PP_WALK_WHOLE || look->result == PP_WALK_REPAIRED;
}

static bool hop(struct pp_target *target, const struct pp_thread *thread, int core)
{
    struct pp_guest *guest = &target->context->guest;
    if (target->coarse_clock || !target->hops_left ||
        !pp_guest_may_visit(guest, core, thread->os.tid))
        return false;
    target->hops_left--;
    int64_t start = pp_now();
    if (!pp_guest_visit(guest, core))
        return false;
    target->context->came_late |= pp_guest_arrived(guest, start);
    return true;
}

/* Walks until the thread is known to have stood still, or until walks agree. `depth` is how many
 * root frames can be believed. */
static enum outcome capture_state(struct pp_target *target, struct pp_watched_state *state,
                                  bool may_hop, int64_t now, struct look *look, size_t *depth)
{
    const struct pp_frames *frames = &state->frames;
    bool crowded_out = pp_guest_is_crowded_out(&target->context->guest, now);
    bool judged = false, out_of_reach = false, moved = false;
    size_t length = 0;
    int in_a_row = 0; /* Walks since the last hop that found a stack. */
    *depth = 0;
    for (int walks = 0; walks < MAX_WALKS; walks++) {
        *look = look_for_stack(target, state, may_hop, now);
        if (look->result == PP_WALK_STALE)
            return STALE;
        if (look->runs_python && !may_hop && state->thread->account.current.key.stack)
            return MOVED_ON;
        if (found_a_stack(look)) {
            bool first = !in_a_row++;
            size_t previous_length = length;
            length = arrlenu(frames->items);
            *depth = look->stood_still || first ? length : MIN(*depth, frames->kept);
            if (look->stood_still)
                return WHOLE;
            moved |= !first && (frames->kept < length || length != previous_length);
        }
        bool elsewhere = look->runs_python && look->core != sched_getcpu();
        moved |= elsewhere ? look->result != PP_WALK_WHOLE : !found_a_stack(look);
        if (!moved && in_a_row < 2)
            continue;

        /* A hop would come late. In a calm program a call or a return is soon over. */
        bool looks_again = crowded_out && !judged && target->moving < CALM;
        if (elsewhere && !judged) {
            judged = true;
            target->reads_from_afar = MIN(target->reads_from_afar + 1, READS_REMEMBERED);
            target->moving += (moved - target->moving) / (1 + target->reads_from_afar);
        }
        if (!moved && (!elsewhere || crowded_out || target->moving < CALM))
            return WHOLE;
        if (elsewhere && !out_of_reach && !looks_again)
            out_of_reach = !may_hop || !hop(target, state->thread, look->core);
        if (!out_of_reach) {
            in_a_row = 0;
            moved = false;
        } else if (in_a_row >= WALKS_TO_AGREE_FROM_AFAR) {
            break;
        }
    }
    if (in_a_row < 2)
        *depth = 0;
    if (out_of_reach && !moved)
        return WHOLE;
    target->context->quality.unreachable_ticks += out_of_reach;
    return ROOT_END_ONLY;
}

/* The collector may be a thread that gave the GIL away in a finalizer, since we last read it. */
static void catch_up_with_others(struct pp_target *target, const struct pp_thread *holder,
                                 uint64_t switches, int64_t now)
{
    pp_batch_discard(&target->context->batch);
    PP_EACH (other, target->hot) {
        if (*other == holder || (*other)->switches_at_read == switches)
            continue;
        pp_guest_mind_the_time(&target->context->guest);
        PP_EACH (state, (*other)->states)
            look_once(target, *state, false, now);
    }
}

static bool has_kept_gil(struct pp_target *target, const struct pp_watched_state *state,
                         const struct look *look)
{
    uint64_t field =
        state->interpreter->python.gil.address + (uint64_t)target->runtime.layout.gil.switch_number;
    return pp_read_word(&target->process->stacks, field) == look->switches;
}

/* Of a thread that runs Python during a collection, in no finalizer. */
static bool is_collector(struct pp_target *target, const struct pp_watched_state *state,
                         const struct look *look, int64_t now)
{
    const struct pp_thread *thread = state->thread;
    if (target->parallel || pp_has(target->runtime.layout.gc.frame) || arrlen(target->hot) < 2)
        return pp_collector_is(target, thread, state, &look->collection);
    catch_up_with_others(target, thread, look->switches, now);
    /* One that has had the GIL back since may have left its finalizer before we read it. */
    return pp_collector_is(target, thread, state, &look->collection) &&
           (thread->was_collecting || has_kept_gil(target, state, look));
}

enum pp_capture_result pp_capture(struct pp_target *target, struct pp_thread *thread, bool may_hop,
                                  int64_t now)
{
    struct pp_profile *profile = target->context->ledger.profile;
    pp_id stack = 0;
    thread->runs_python = false;
    thread->was_collecting = thread->collection.running;
    thread->collection.running = false;
    thread->switches_at_read = target->gil.switches;
    for (ptrdiff_t i = 0; i < arrlen(thread->states); i++) {
        struct pp_watched_state *state = thread->states[i];
        struct look look;
        size_t depth;
        enum outcome outcome = capture_state(target, state, may_hop, now, &look, &depth);
        if (outcome == MOVED_ON) {
            thread->stack = 0;
            return PP_CAPTURE_MOVED_ON;
        }
        if (outcome == STALE ||
            (outcome != WHOLE && pp_is_finalizing(&target->runtime, &target->process->stacks))) {
            pp_roster_drop_state(target, state);
            target->discovery_due = target->check_due = 0;
            i--;
            continue;
        }
        thread->runs_python |= look.runs_python;
        thread->core = look.core;
        bool collects =
            look.collection.running && outcome == WHOLE && i == arrlen(thread->states) - 1;
        ptrdiff_t boundary = collects ? pp_collector_boundary(target, state, &look.collection)
                                      : PP_NOT_IN_COLLECTION;
        if (outcome == WHOLE)
            boundary = pp_collector_remember(state, boundary, look.runs_python && may_hop);
        if (collects && boundary == PP_NOT_IN_COLLECTION) {
            thread->collection = look.collection;
            thread->collection.running = is_collector(target, state, &look, now);
        }
        stack = pp_stack_of_frames(&target->context->ledger, &target->codes, state, stack, depth);
        if (boundary != PP_NOT_IN_COLLECTION && state->frames.noted == depth)
            stack = pp_stack_split_by_marker(profile, state, (size_t)boundary, PP_MARKER_GC);
        if (outcome == ROOT_END_ONLY) {
            stack = pp_stack_with_marker(profile, stack, PP_MARKER_UNREADABLE);
            thread->switches_at_read = PP_FRAMES_LOST;
            target->check_due = 0;
            break;
        }
    }
    thread->stack = stack ? stack : pp_stack_with_marker(profile, 0, PP_MARKER_NO_PYTHON);
    return PP_CAPTURE_DONE;
}
