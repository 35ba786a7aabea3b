/* A copy of the bytes that a walk through a target's memory needs, fetched in one call. The plan
 * for that call is what the previous walk needed; whatever else this one asks for is read then. */
#pragma once

#include "proc/memory.h"

enum { PP_MAX_WITNESSES = 4 };

struct pp_snapshot_span {
    uint64_t address, size;
    uint64_t used_from, used_to;
    size_t position; /* In `bytes`. */
};

struct pp_snapshot {
    const struct pp_memory *memory;
    uint8_t *bytes;
    struct pp_snapshot_span *spans; /* Those of the plan in address order, then the later ones. */
    size_t planned;
    struct pp_snapshot_span *recent;
    struct pp_range *request;

    struct pp_range witnesses[PP_MAX_WITNESSES];
    size_t witness_count, witness_position, witness_size;
    bool witnesses_are_last;
};

/* `plan` is an array. Witnesses are small ranges, read after everything else, by which the caller
 * tells whether the rest can have changed meanwhile. */
void pp_snapshot_take(struct pp_snapshot *snapshot, const struct pp_memory *memory,
                      const struct pp_range *plan, const struct pp_range *witnesses,
                      size_t witness_count);

/* The witnesses' bytes, back to back, or NULL. They are read again if anything was read since. */
const uint8_t *pp_snapshot_witnesses(struct pp_snapshot *snapshot);

/* Adds what a walk is likely to need. Empty ranges are left out. */
void pp_plan_add(struct pp_range **plan, const struct pp_range *ranges, size_t count);

/* Replaces `plan` with what was used of this snapshot. */
void pp_snapshot_replan(const struct pp_snapshot *snapshot, struct pp_range **plan);

void pp_snapshot_free(struct pp_snapshot *snapshot);

bool pp_snapshot_seek(struct pp_snapshot *snapshot, uint64_t address, uint64_t size);

static inline bool pp_span_holds(const struct pp_snapshot_span *span, uint64_t address,
                                 uint64_t size)
{
    return size <= span->size && address - span->address <= span->size - size;
}

/* NULL if unreadable. The bytes stay valid until the next call. */
static inline const uint8_t *pp_snapshot_view(struct pp_snapshot *snapshot, uint64_t address,
                                              uint64_t size)
{
    if ((!snapshot->recent || !pp_span_holds(snapshot->recent, address, size)) &&
        !pp_snapshot_seek(snapshot, address, size))
        return NULL;
    struct pp_snapshot_span *span = snapshot->recent;
    if (address < span->used_from)
        span->used_from = address;
    if (address + size > span->used_to)
        span->used_to = address + size;
    return snapshot->bytes + span->position + (address - span->address);
}

/* 0 if unreadable. */
static inline uint64_t pp_snapshot_word(struct pp_snapshot *snapshot, uint64_t address)
{
    const uint8_t *word = pp_snapshot_view(snapshot, address, sizeof(uint64_t));
    return word ? pp_u64_at(word, 0) : 0;
}
