#include "profile/stacks.h"

#include "base/containers.h"

size_t pp_stack_depth(const struct pp_profile *profile, pp_id stack)
{
    size_t depth = 0;
    for (; stack; stack = profile->stacks[stack].key.callers)
        depth++;
    return depth;
}

void pp_stack_path(const struct pp_profile *profile, pp_id stack, pp_id **path)
{
    size_t depth = pp_stack_depth(profile, stack);
    arrsetlen(*path, depth);
    for (; depth; stack = profile->stacks[stack].key.callers)
        (*path)[--depth] = stack;
}

/* A stack's callers have a lower id, so two passes do without a walk. */
pp_id *pp_stacks_depth_first(const struct pp_profile *profile)
{
    size_t count = hmlenu(profile->stacks);
    PP_AUTO(pp_drop_memory) pp_id *beneath = pp_alloc(count * sizeof(pp_id));
    PP_AUTO(pp_drop_memory) pp_id *given_out = pp_alloc(count * sizeof(pp_id));
    pp_id *numbers = pp_alloc(count * sizeof(pp_id));
    for (size_t id = count - 1; id > 0; id--)
        beneath[profile->stacks[id].key.callers] += 1 + beneath[id];
    for (size_t id = 1; id < count; id++) {
        pp_id callers = profile->stacks[id].key.callers;
        numbers[id] = numbers[callers] + 1 + given_out[callers];
        given_out[callers] += 1 + beneath[id];
    }
    return numbers;
}
