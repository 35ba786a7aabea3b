#include "profile/merge.h"

#include "base/containers.h"

struct pp_copier pp_copier_of(struct pp_profile *into, const struct pp_profile *from)
{
    return (struct pp_copier){
        .into = into,
        .from = from,
        .strings = pp_alloc(shlenu(from->strings) * sizeof(pp_id)),
        .functions = pp_alloc(hmlenu(from->functions) * sizeof(pp_id)),
        .mappings = pp_alloc(hmlenu(from->mappings) * sizeof(pp_id)),
        .locations = pp_alloc(hmlenu(from->locations) * sizeof(pp_id)),
        .stacks = pp_alloc(hmlenu(from->stacks) * sizeof(pp_id)),
        .labels = pp_alloc(hmlenu(from->labels) * sizeof(pp_id)),
    };
}

void pp_copier_drop(struct pp_copier *copier)
{
    free(copier->strings);
    free(copier->functions);
    free(copier->mappings);
    free(copier->locations);
    free(copier->stacks);
    free(copier->labels);
    arrfree(copier->pending);
}

pp_id pp_copy_string(struct pp_copier *copier, pp_id id)
{
    if (id && !copier->strings[id])
        copier->strings[id] =
            pp_profile_valid_string(copier->into, pp_profile_text(copier->from, id));
    return copier->strings[id];
}

static pp_id copy_function(struct pp_copier *copier, pp_id id)
{
    if (id && !copier->functions[id]) {
        struct pp_function function = copier->from->functions[id].key;
        function.name = pp_copy_string(copier, function.name);
        function.file = pp_copy_string(copier, function.file);
        copier->functions[id] = pp_profile_intern_function(copier->into, function);
    }
    return copier->functions[id];
}

static pp_id copy_mapping(struct pp_copier *copier, pp_id id)
{
    if (id && !copier->mappings[id]) {
        struct pp_mapping mapping = copier->from->mappings[id].key;
        mapping.file = pp_copy_string(copier, mapping.file);
        mapping.build_id = pp_copy_string(copier, mapping.build_id);
        copier->mappings[id] = pp_profile_mapping(copier->into, mapping);
    }
    return copier->mappings[id];
}

static pp_id copy_location(struct pp_copier *copier, pp_id id)
{
    if (id && !copier->locations[id]) {
        struct pp_location location = copier->from->locations[id].key;
        location.function = copy_function(copier, location.function);
        location.mapping = copy_mapping(copier, location.mapping);
        copier->locations[id] = pp_profile_location(copier->into, location);
    }
    return copier->locations[id];
}

pp_id pp_copy_stack(struct pp_copier *copier, pp_id id)
{
    for (; id && !copier->stacks[id]; id = copier->from->stacks[id].key.callers)
        arrput(copier->pending, id);
    pp_id copy = copier->stacks[id];
    while (arrlen(copier->pending)) {
        id = arrpop(copier->pending);
        pp_id location = copy_location(copier, copier->from->stacks[id].key.location);
        copy = copier->stacks[id] = pp_profile_stack(copier->into, copy, location);
    }
    return copy;
}

static bool is_among(const char *const *keys, const char *key)
{
    for (; *keys; keys++)
        if (!strcmp(*keys, key))
            return true;
    return false;
}

static pp_id copy_labels(struct pp_copier *copier, pp_id id, const char *const *dropped_keys)
{
    for (; id && !copier->labels[id]; id = copier->from->labels[id].key.others)
        arrput(copier->pending, id);
    pp_id copy = copier->labels[id];
    while (arrlen(copier->pending)) {
        id = arrpop(copier->pending);
        struct pp_label label = copier->from->labels[id].key;
        if (is_among(dropped_keys, pp_profile_text(copier->from, label.key)))
            continue;
        label.others = copy;
        label.key = pp_copy_string(copier, label.key);
        label.text = pp_copy_string(copier, label.text);
        label.unit = pp_copy_string(copier, label.unit);
        copy = copier->labels[id] = pp_profile_intern_label(copier->into, label);
    }
    return copy;
}

void pp_profile_merge(struct pp_profile *into, const struct pp_profile *from)
{
    pp_profile_merge_without(into, from, (const char *[]){NULL});
}

void pp_profile_merge_without(struct pp_profile *into, const struct pp_profile *from,
                              const char *const *keys)
{
    PP_AUTO(pp_copier_drop) struct pp_copier copier = pp_copier_of(into, from);
    const size_t type_count = into->type_count;
    int sources[PP_MAX_VALUES];
    for (size_t type = 0; type < type_count; type++)
        sources[type] = pp_profile_find_type(from, pp_profile_type_name(into, type));

    for (size_t i = 0; i < hmlenu(from->samples); i++) {
        int64_t values[PP_MAX_VALUES] = {0};
        for (size_t type = 0; type < type_count; type++)
            if (sources[type] >= 0)
                values[type] = pp_profile_values(from, i)[sources[type]];
        struct pp_sample sample = from->samples[i].key;
        sample.stack = pp_copy_stack(&copier, sample.stack);
        sample.labels = copy_labels(&copier, sample.labels, keys);
        pp_profile_add(into, sample, values);
    }
}
