#include "view/exports/lanes.h"

#include "base/containers.h"
#include "profile/stacks.h"

struct lane_key {
    int64_t pid, tid;
    pp_id thread, task;
};

static struct pp_label label_of(const struct pp_profile *profile, pp_id labels, const char *key)
{
    const struct pp_label *label = pp_profile_find_label(profile, labels, key);
    return label ? *label : (struct pp_label){0};
}

static int earlier_first(const void *left, const void *right)
{
    const struct pp_run *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static int larger_first(const void *left, const void *right)
{
    const struct pp_lane *a = left, *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return (a->tid > b->tid) - (a->tid < b->tid);
}

struct pp_lanes pp_lanes(const struct pp_profile *profile, size_t type)
{
    struct pp_lanes result = {.calls = pp_profile_new()};
    PP_AUTO(pp_drop_memory) pp_id *calls = pp_alloc(hmlenu(profile->stacks) * sizeof *calls);
    for (pp_id id = 1; id < hmlenu(profile->stacks); id++) {
        struct pp_stack stack = profile->stacks[id].key;
        calls[id] = pp_profile_stack(result.calls, calls[stack.callers],
                                     profile->locations[stack.location].key.function);
    }
    PP_AUTO(pp_drop_memory) uint32_t *ranks = pp_stacks_depth_first(result.calls);

    bool by_task = (int)type == pp_profile_find_type(profile, "task");
    struct {
        struct lane_key key;
    } *known = NULL;
    for (size_t i = 0; i < hmlenu(profile->samples); i++) {
        struct pp_sample sample = profile->samples[i].key;
        int64_t value = pp_profile_values(profile, i)[type];
        if (value <= 0)
            continue;
        struct lane_key key = {.pid = label_of(profile, sample.labels, "pid").number,
                               .tid = label_of(profile, sample.labels, "tid").number,
                               .task = by_task ? label_of(profile, sample.labels, "task").text : 0};
        pp_id thread = label_of(profile, sample.labels, "thread").text;
        key.thread = key.tid ? 0 : thread; /* A thread stays one when it is renamed. */
        if (hmgeti(known, key) < 0) {
            hmputs(known, (__typeof__(*known)){key});
            arrput(result.lanes, ((struct pp_lane){key.pid, key.tid, "", .is_task = key.task}));
        }
        struct pp_lane *lane = &result.lanes[hmgeti(known, key)];
        if (key.task || thread)
            lane->name = pp_profile_text(profile, key.task ? key.task : thread);
        struct pp_label start = label_of(profile, sample.labels, "start_ns");
        struct pp_run run = {calls[sample.stack], ranks[calls[sample.stack]],
                             start.key ? start.number : INT64_MAX, value};
        arrput(lane->runs, run);
        lane->total = pp_saturating_add(lane->total, value);
    }
    hmfree(known);
    PP_EACH (lane, result.lanes)
        qsort(lane->runs, arrlenu(lane->runs), sizeof *lane->runs, earlier_first);
    if (result.lanes)
        qsort(result.lanes, arrlenu(result.lanes), sizeof *result.lanes, larger_first);
    return result;
}

void pp_lanes_drop(struct pp_lanes *lanes)
{
    PP_EACH (lane, lanes->lanes)
        arrfree(lane->runs);
    arrfree(lanes->lanes);
    pp_profile_free(lanes->calls);
}
