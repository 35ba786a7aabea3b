#include "sampler/batch.h"

#include "base/containers.h"
#include "sampler/activity.h"

enum { MAX_RANGES = 512, MAX_BYTES = 192 << 10 };

void pp_batch_discard(struct pp_batch *batch)
{
    PP_CLEAR(batch->parts);
    batch->next = 0;
}

void pp_batch_fetch(struct pp_target *target, struct pp_thread *const *threads, size_t count,
                    int64_t round)
{
    struct pp_batch *batch = &target->context->batch;
    size_t size = 0;
    pp_batch_discard(batch);
    PP_CLEAR(batch->ranges);
    for (size_t i = 0; i < count; i++) {
        struct pp_thread *thread = threads[i];
        if (thread->observed_round == round || arrlen(thread->states) != 1 ||
            thread->states[0]->address == target->gil.last_holder ||
            thread->switches_at_read == target->gil.switches || !pp_activity_peek(target, thread))
            continue;
        const struct pp_watched_state *state = thread->states[0];
        if (!arrlen(state->plan) || arrlen(batch->ranges) > MAX_RANGES || size > MAX_BYTES)
            continue;
        struct pp_batch_part part = {state, size, 0};
        PP_EACH (range, state->plan) {
            arrput(batch->ranges, *range);
            part.size += range->size;
        }
        arrput(batch->parts, part);
        size += part.size;
    }
    if (!arrlen(batch->parts))
        return;
    struct pp_range gil = target->interpreters[0]->python.gil;
    arrput(batch->ranges, gil);
    batch->witness_position = size;
    arrsetlen(batch->bytes, size + gil.size);
    const struct pp_memory *memory = &target->process->stacks;
    if (memory->gather(memory->context, batch->ranges, arrlenu(batch->ranges), batch->bytes) !=
        arrlenu(batch->ranges))
        pp_batch_discard(batch);
}

/* Stands in for the target in the one call by which a snapshot fetches its plan and witness. */
static size_t gather_part(void *context, const struct pp_range *ranges, size_t count, void *into)
{
    struct pp_batch *batch = context;
    const struct pp_batch_part *part = &batch->parts[batch->next++];
    memcpy(into, batch->bytes + part->position, part->size);
    memcpy((uint8_t *)into + part->size, batch->bytes + batch->witness_position,
           ranges[count - 1].size);
    return count;
}

bool pp_batch_serve(struct pp_target *target, const struct pp_watched_state *state)
{
    struct pp_batch *batch = &target->context->batch;
    size_t part = batch->next;
    while (part < arrlenu(batch->parts) && batch->parts[part].state != state)
        part++;
    size_t size = 0;
    PP_EACH (range, state->plan)
        size += range->size;
    if (part == arrlenu(batch->parts) || batch->parts[part].size != size)
        return false;
    batch->next = part;
    struct pp_snapshot *snapshot = &target->context->walker.snapshot;
    pp_snapshot_take(snapshot, &(struct pp_memory){gather_part, batch}, state->plan,
                     &state->interpreter->python.gil, 1);
    snapshot->memory = &target->process->stacks;
    return true;
}

void pp_batch_free(struct pp_batch *batch)
{
    arrfree(batch->parts);
    arrfree(batch->ranges);
    arrfree(batch->bytes);
}
