#include "view/function_totals.h"

#include "base/containers.h"

/* A stack, as a node of the call tree. */
struct node {
    int64_t value; /* Its own at first, then its whole subtree's. */
    pp_id first_child, next_sibling;
};

static void add(int64_t *sum, int64_t value)
{
    *sum = pp_saturating_add(*sum, value);
}

static void add_self_times(const struct pp_profile *profile, const pp_id *groups,
                           const struct node *nodes, struct pp_function_total *rows)
{
    size_t count = hmlenu(profile->locations);
    PP_AUTO(pp_drop_memory) int64_t *by_location = pp_alloc(count * sizeof *by_location);
    for (pp_id stack = 1; stack < hmlenu(profile->stacks); stack++)
        add(&by_location[profile->stacks[stack].key.location], nodes[stack].value);
    for (pp_id location = 1; location < count; location++) {
        struct pp_function_total *row = &rows[groups[location]];
        add(&row->self, by_location[location]);
        if (by_location[location] > by_location[row->hottest])
            row->hottest = location;
    }
}

/* Callers have lower ids, so one pass downwards finishes each node before its parent. */
static void link_tree(const struct pp_profile *profile, struct node *nodes)
{
    for (pp_id stack = hmlenu(profile->stacks) - 1; stack; stack--) {
        struct node *parent = &nodes[profile->stacks[stack].key.callers];
        add(&parent->value, nodes[stack].value);
        nodes[stack].next_sibling = parent->first_child;
        parent->first_child = stack;
    }
}

/* Walks the tree depth first. A subtree counts for a function at its outermost call only. */
static void add_total_times(const struct pp_profile *profile, const pp_id *groups, size_t count,
                            const struct node *nodes, struct pp_function_total *rows)
{
    PP_AUTO(pp_drop_memory) uint32_t *calls = pp_alloc(count * sizeof *calls);
    for (pp_id stack = nodes[0].first_child; stack;) {
        pp_id function = groups[profile->stacks[stack].key.location];
        if (!calls[function]++)
            add(&rows[function].total, nodes[stack].value);
        pp_id next = nodes[stack].first_child;
        for (; !next && stack; stack = profile->stacks[stack].key.callers) {
            calls[groups[profile->stacks[stack].key.location]]--;
            next = nodes[stack].next_sibling;
        }
        stack = next;
    }
}

static int heavier_first(const void *left, const void *right)
{
    const struct pp_function_total *a = left, *b = right;
    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return a->function < b->function ? -1 : 1;
}

struct pp_function_totals pp_function_totals(const struct pp_profile *profile, size_t type)
{
    PP_AUTO(pp_drop_memory) pp_id *groups = pp_alloc(hmlenu(profile->locations) * sizeof *groups);
    for (pp_id location = 1; location < hmlenu(profile->locations); location++)
        groups[location] = profile->locations[location].key.function;
    return pp_group_totals(profile, type, groups, hmlenu(profile->functions));
}

struct pp_function_totals pp_group_totals(const struct pp_profile *profile, size_t type,
                                          const pp_id *groups, size_t count)
{
    PP_AUTO(pp_drop_memory) struct pp_function_total *rows = pp_alloc(count * sizeof *rows);
    PP_AUTO(pp_drop_memory) struct node *nodes = pp_alloc(hmlenu(profile->stacks) * sizeof *nodes);
    for (size_t i = 0; i < hmlenu(profile->samples); i++)
        add(&nodes[profile->samples[i].key.stack].value, pp_profile_values(profile, i)[type]);
    add_self_times(profile, groups, nodes, rows);
    link_tree(profile, nodes);
    add_total_times(profile, groups, count, nodes, rows);

    struct pp_function_totals totals = {.sum = nodes[0].value};
    for (pp_id function = 0; function < count; function++) {
        rows[function].function = function;
        if (rows[function].self || rows[function].total)
            arrput(totals.rows, rows[function]);
    }
    if (totals.rows)
        qsort(totals.rows, arrlenu(totals.rows), sizeof *totals.rows, heavier_first);
    return totals;
}

void pp_function_totals_drop(struct pp_function_totals *totals)
{
    arrfree(totals->rows);
}
