#include "view/call_tree.h"

#include <math.h>

#include "base/containers.h"

/* Returns the call of each stack. */
static pp_id *merge_stacks(const struct pp_joint *joint, struct pp_call **calls)
{
    const struct pp_profile *tables = joint->tables;
    struct {
        struct call_key {
            pp_id caller, function;
        } key;
        pp_id value;
    } *known = NULL;
    pp_id *call_of = pp_alloc(hmlenu(tables->stacks) * sizeof *call_of);
    for (pp_id id = 1; id < hmlenu(tables->stacks); id++) {
        struct pp_stack stack = tables->stacks[id].key;
        struct call_key key = {call_of[stack.callers], joint->places[stack.location].function};
        if ((call_of[id] = hmget(known, key)))
            continue;
        struct pp_call call = {.caller = key.caller,
                               .location = stack.location,
                               .depth = (*calls)[key.caller].depth + 1};
        call_of[id] = arrlenu(*calls);
        hmput(known, key, call_of[id]);
        arrput(*calls, call);
    }
    hmfree(known);
    return call_of;
}

static int callers_then_widest(const void *left, const void *right, void *context)
{
    const struct pp_call *calls = context;
    const struct pp_call *a = &calls[*(const pp_id *)left], *b = &calls[*(const pp_id *)right];
    if (a->caller != b->caller)
        return a->caller < b->caller ? -1 : 1;
    return a->width != b->width ? (a->width > b->width ? -1 : 1) : (a > b) - (a < b);
}

static void place(struct pp_call *calls)
{
    size_t count = arrlenu(calls) - 1;
    PP_AUTO(pp_drop_memory) pp_id *order = pp_alloc((count + 1) * sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = i + 1;
    qsort_r(order, count, sizeof *order, callers_then_widest, calls);
    const struct pp_call *last = NULL;
    for (size_t i = 0; i < count; i++) {
        struct pp_call *call = &calls[order[i]];
        call->offset = last && last->caller == call->caller ? last->offset + last->width
                                                            : calls[call->caller].offset;
        last = call;
    }
}

struct pp_call *pp_call_tree(const struct pp_view *view, const struct pp_joint *joint)
{
    struct pp_call *calls = NULL;
    arrput(calls, (struct pp_call){0});
    PP_AUTO(pp_drop_memory) pp_id *call_of = merge_stacks(joint, &calls);
    size_t types = joint->tables->type_count;
    for (size_t i = 0; i < arrlenu(joint->profile.samples); i++) {
        struct pp_call *call = &calls[call_of[joint->profile.samples[i].stack]];
        double value = (double)joint->profile.values[i * types + view->type];
        call->value += value;
        call->width += fabs(value);
    }
    for (size_t i = 0; i < arrlenu(joint->base.samples); i++) {
        struct pp_call *call = &calls[call_of[joint->base.samples[i].stack]];
        double value = (double)joint->base.values[i * types + view->type] * view->base_scale;
        call->base += value;
        call->width += fabs(value);
    }
    for (size_t i = arrlenu(calls) - 1; i > 0; i--) {
        struct pp_call *caller = &calls[calls[i].caller];
        caller->value += calls[i].value;
        caller->base += calls[i].base;
        caller->width += calls[i].width;
    }
    place(calls);
    return calls;
}
