#include "proc/snapshot.h"

#include <sys/param.h>

#include "base/containers.h"

enum {
    MAX_BYTES = 32 << 20,
    SLACK = 256,      /* Around a planned range, so that a stack can grow a little within it. */
    MERGE_GAP = 2048, /* Copying this much costs less than one more range. Under a page, so that
                         a merged range takes in no page that neither part had. */
    LATE_SPANS_SEARCHED = 32,
};

static void add_span(struct pp_snapshot *snapshot, struct pp_range range, size_t position)
{
    struct pp_snapshot_span span = {range.address, range.size, UINT64_MAX, 0, position};
    arrput(snapshot->spans, span);
}

void pp_snapshot_take(struct pp_snapshot *snapshot, const struct pp_memory *memory,
                      const struct pp_range *plan, const struct pp_range *witnesses,
                      size_t witness_count)
{
    size_t planned = arrlenu(plan), size = 0;
    snapshot->memory = memory;
    snapshot->recent = NULL;
    snapshot->witness_count = witness_count;
    PP_CLEAR(snapshot->spans);
    PP_CLEAR(snapshot->request);
    for (size_t i = 0; i < planned; i++) {
        arrput(snapshot->request, plan[i]);
        add_span(snapshot, plan[i], size);
        size += plan[i].size;
    }
    snapshot->witness_position = size;
    for (size_t i = 0; i < witness_count; i++) {
        arrput(snapshot->request, witnesses[i]);
        snapshot->witnesses[i] = witnesses[i];
        size += witnesses[i].size;
    }
    snapshot->witness_size = size - snapshot->witness_position;
    arrsetlen(snapshot->bytes, size);

    /* With no plan the walk's own reads are still to come, so the witnesses can wait. */
    size_t copied = planned ? memory->gather(memory->context, snapshot->request,
                                             planned + witness_count, snapshot->bytes)
                            : 0;
    snapshot->witnesses_are_last = copied == planned + witness_count;
    snapshot->planned = MIN(copied, planned);
    arrsetlen(snapshot->spans, snapshot->planned);
}

const uint8_t *pp_snapshot_witnesses(struct pp_snapshot *snapshot)
{
    const struct pp_memory *memory = snapshot->memory;
    uint8_t *bytes = snapshot->bytes + snapshot->witness_position;
    if (!snapshot->witnesses_are_last)
        snapshot->witnesses_are_last =
            memory->gather(memory->context, snapshot->witnesses, snapshot->witness_count, bytes) ==
            snapshot->witness_count;
    return snapshot->witnesses_are_last ? bytes : NULL;
}

static struct pp_snapshot_span *find_span(struct pp_snapshot *snapshot, uint64_t address,
                                          uint64_t size)
{
    size_t low = 0, high = snapshot->planned;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (snapshot->spans[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    size_t count = arrlenu(snapshot->spans);
    for (size_t i = count; i > snapshot->planned && count - i < LATE_SPANS_SEARCHED; i--)
        if (pp_span_holds(&snapshot->spans[i - 1], address, size))
            return &snapshot->spans[i - 1];
    return low && pp_span_holds(&snapshot->spans[low - 1], address, size)
               ? &snapshot->spans[low - 1]
               : NULL;
}

/* Whole pages cost little more than a word, and what a walk wants next is often beside it. */
static struct pp_snapshot_span *load_pages(struct pp_snapshot *snapshot, uint64_t address,
                                           uint64_t size)
{
    size_t position = arrlenu(snapshot->bytes);
    if (address < PP_PAGE || address > INT64_MAX || size > MAX_BYTES || position + size > MAX_BYTES)
        return NULL;
    struct pp_range pages = {address - address % PP_PAGE, 0};
    pages.size = roundup(address + size, PP_PAGE) - pages.address;
    /* One miss is mostly the only one, so the witnesses come along with the first. */
    bool first = snapshot->planned && arrlenu(snapshot->spans) == snapshot->planned;
    size_t count = first ? 1 + snapshot->witness_count : 1;
    struct pp_range ranges[1 + PP_MAX_WITNESSES] = {pages};
    memcpy(ranges + 1, snapshot->witnesses, sizeof snapshot->witnesses);
    arrsetlen(snapshot->bytes, position + pages.size + snapshot->witness_size);
    uint8_t *into = snapshot->bytes + position;
    size_t copied = snapshot->memory->gather(snapshot->memory->context, ranges, count, into);
    snapshot->witnesses_are_last = first && copied == count;
    if (snapshot->witnesses_are_last)
        memcpy(snapshot->bytes + snapshot->witness_position, into + pages.size,
               snapshot->witness_size);
    arrsetlen(snapshot->bytes, copied ? position + pages.size : position);
    if (!copied)
        return NULL;
    add_span(snapshot, pages, position);
    return &arrlast(snapshot->spans);
}

bool pp_snapshot_seek(struct pp_snapshot *snapshot, uint64_t address, uint64_t size)
{
    snapshot->recent = find_span(snapshot, address, size);
    if (!snapshot->recent)
        snapshot->recent = load_pages(snapshot, address, size);
    return snapshot->recent;
}

static int by_address(const void *left, const void *right)
{
    const struct pp_range *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void merge_neighbours(struct pp_range *plan)
{
    qsort(plan, arrlenu(plan), sizeof *plan, by_address);
    struct pp_range *last = plan;
    PP_EACH (range, plan) {
        if (range->address <= last->address + last->size + MERGE_GAP)
            last->size = MAX(last->size, range->address + range->size - last->address);
        else
            *++last = *range;
    }
    stbds_header(plan)->length = (size_t)(last - plan) + 1;
}

void pp_plan_add(struct pp_range **plan, const struct pp_range *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ranges[i].address >= PP_PAGE && ranges[i].address <= INT64_MAX && ranges[i].size)
            arrput(*plan, ranges[i]);
    if (arrlen(*plan))
        merge_neighbours(*plan);
}

void pp_snapshot_replan(const struct pp_snapshot *snapshot, struct pp_range **plan)
{
    PP_CLEAR(*plan);
    PP_EACH (span, snapshot->spans) {
        if (!span->used_to)
            continue;
        struct pp_range range = {span->address, span->size};
        bool planned = (size_t)(span - snapshot->spans) < snapshot->planned;
        if (!planned || span->size > PP_PAGE + 2 * (span->used_to - span->used_from)) {
            range.address = MAX(span->address, span->used_from - SLACK);
            range.size = MIN(span->address + span->size, span->used_to + SLACK) - range.address;
        }
        arrput(*plan, range);
    }
    if (arrlenu(snapshot->spans) > snapshot->planned && arrlenu(*plan))
        merge_neighbours(*plan);
}

void pp_snapshot_free(struct pp_snapshot *snapshot)
{
    arrfree(snapshot->bytes);
    arrfree(snapshot->spans);
    arrfree(snapshot->request);
}
