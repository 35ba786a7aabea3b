/* The values on which a walk through changing objects rests, so that they can be read once more. */
#pragma once

#include "proc/memory.h"

struct pp_evidence {
    const struct pp_memory *memory; /* For the first reading. */
    struct pp_fact {
        uint64_t address, value;
        size_t size;
    } * facts;
    struct pp_range *ranges;
    uint8_t *bytes;
};

void pp_evidence_clear(struct pp_evidence *evidence);
/* Reads and keeps a value of up to 8 bytes. 0 if unreadable. */
uint64_t pp_evidence_read(struct pp_evidence *evidence, uint64_t address, size_t size);

/* Equal for walks that found the same values in the same places. */
uint64_t pp_evidence_digest(const struct pp_evidence *evidence);

/* Reads all the values in one call, first to last and back to the first. Whatever was found first
 * is thus seen unchanged on both sides of what it led to. */
bool pp_evidence_holds(struct pp_evidence *evidence, const struct pp_memory *memory);

void pp_evidence_free(struct pp_evidence *evidence);
