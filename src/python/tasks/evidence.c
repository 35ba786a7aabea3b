#include "python/tasks/evidence.h"

#include <sys/param.h>

#include "base/containers.h"

/* Facts this close after the start of a range share it, as the fields of one object do. */
enum { RANGE_REACH = 512 };

void pp_evidence_clear(struct pp_evidence *evidence)
{
    PP_CLEAR(evidence->facts);
}

uint64_t pp_evidence_read(struct pp_evidence *evidence, uint64_t address, size_t size)
{
    struct pp_fact fact = {address, 0, size};
    if (!pp_read(evidence->memory, address, &fact.value, size))
        return 0;
    arrput(evidence->facts, fact);
    return fact.value;
}

uint64_t pp_evidence_digest(const struct pp_evidence *evidence)
{
    uint64_t digest = 1;
    PP_EACH (fact, evidence->facts) {
        digest = (digest ^ fact->value ^ fact->address << 17) * UINT64_C(0x9e3779b97f4a7c15);
        digest ^= digest >> 29;
    }
    return digest;
}

static bool reaches(const struct pp_range *range, const struct pp_fact *fact)
{
    return fact->address - range->address < RANGE_REACH;
}

/* Returns the size of one pass over the facts. */
static size_t plan_ranges(struct pp_evidence *evidence)
{
    PP_CLEAR(evidence->ranges);
    PP_EACH (fact, evidence->facts) {
        if (!arrlen(evidence->ranges) || !reaches(&arrlast(evidence->ranges), fact))
            arrput(evidence->ranges, ((struct pp_range){fact->address, 0}));
        struct pp_range *range = &arrlast(evidence->ranges);
        range->size = MAX(range->size, fact->address + fact->size - range->address);
    }
    size_t size = 0;
    for (size_t i = arrlenu(evidence->ranges); i--;) {
        struct pp_range range = evidence->ranges[i];
        arrput(evidence->ranges, range);
        size += range.size;
    }
    return size;
}

bool pp_evidence_holds(struct pp_evidence *evidence, const struct pp_memory *memory)
{
    size_t size = plan_ranges(evidence), count = arrlenu(evidence->ranges), position = 0;
    arrsetlen(evidence->bytes, 2 * size);
    if (memory->gather(memory->context, evidence->ranges, count, evidence->bytes) != count)
        return false;
    const struct pp_range *range = evidence->ranges;
    PP_EACH (fact, evidence->facts) {
        if (!reaches(range, fact))
            position += range++->size;
        const uint8_t *out = evidence->bytes + position;
        const uint8_t *back = evidence->bytes + 2 * size - position - range->size;
        size_t offset = fact->address - range->address;
        if (memcmp(out + offset, &fact->value, fact->size) != 0 ||
            memcmp(back + offset, &fact->value, fact->size) != 0)
            return false;
    }
    return true;
}

void pp_evidence_free(struct pp_evidence *evidence)
{
    arrfree(evidence->facts);
    arrfree(evidence->ranges);
    arrfree(evidence->bytes);
}
