#include "profile/profile.h"

#include "base/containers.h"
#include "base/text.h"

/* The index of `item`, which is added if it is new. hmputs hashes once and leaves the index in the
 * table's header. */
#define INTERN(table, item)                                                                        \
    ({                                                                                             \
        __typeof__(*(table)) entry = {item};                                                       \
        hmputs(table, entry);                                                                      \
        (pp_id) stbds_temp((table)-1);                                                             \
    })

/* Unlike hmputs, shputs cannot be trusted with a key that is already there. */
pp_id pp_profile_valid_string(struct pp_profile *profile, const char *text)
{
    ptrdiff_t known = shgeti(profile->strings, text);
    if (known >= 0)
        return known;
    __typeof__(*profile->strings) entry = {(char *)text};
    shputs(profile->strings, entry);
    return shlen(profile->strings) - 1;
}

struct pp_profile *pp_profile_new(void)
{
    struct pp_profile *profile = pp_alloc(sizeof *profile);
    sh_new_arena(profile->strings);
    pp_profile_valid_string(profile, "");
    INTERN(profile->functions, (struct pp_function){0});
    INTERN(profile->mappings, (struct pp_mapping){0});
    INTERN(profile->locations, (struct pp_location){0});
    INTERN(profile->stacks, (struct pp_stack){0});
    INTERN(profile->labels, (struct pp_label){0});
    return profile;
}

int pp_profile_add_type(struct pp_profile *profile, const char *name, const char *unit)
{
    PP_AUTO(pp_drop_array) int64_t *narrower = profile->values;
    size_t added = profile->type_count++;
    profile->values = NULL;
    for (size_t i = 0; i < hmlenu(profile->samples); i++)
        for (size_t type = 0; type <= added; type++)
            arrput(profile->values, type < added ? narrower[i * added + type] : 0);
    profile->types[added].name = pp_profile_string(profile, name);
    profile->types[added].unit = pp_profile_string(profile, unit);
    return added;
}

struct pp_profile *pp_profile_new_recording(int64_t period, bool with_tasks)
{
    struct pp_profile *profile = pp_profile_new();
    pp_profile_add_type(profile, "samples", "count");
    pp_profile_add_type(profile, "cpu", "nanoseconds");
    pp_profile_add_type(profile, "wall", "nanoseconds");
    if (with_tasks)
        pp_profile_add_type(profile, "task", "nanoseconds");
    profile->default_type = PP_VALUE_CPU;
    profile->period_type = profile->types[PP_VALUE_CPU];
    profile->period = period;
    return profile;
}

struct pp_profile *pp_profile_new_like(const struct pp_profile *model)
{
    struct pp_profile *profile = pp_profile_new();
    for (size_t type = 0; type < model->type_count; type++)
        pp_profile_add_type(profile, pp_profile_type_name(model, type),
                            pp_profile_unit(model, type));
    profile->default_type = model->default_type;
    profile->is_unitless = model->is_unitless;
    profile->period_type.name =
        pp_profile_valid_string(profile, pp_profile_text(model, model->period_type.name));
    profile->period_type.unit =
        pp_profile_valid_string(profile, pp_profile_text(model, model->period_type.unit));
    profile->period = model->period;
    profile->start_time = model->start_time;
    profile->duration = model->duration;
    profile->program = pp_profile_valid_string(profile, pp_profile_text(model, model->program));
    PP_EACH (comment, model->comments)
        arrput(profile->comments,
               pp_profile_valid_string(profile, pp_profile_text(model, *comment)));
    return profile;
}

void pp_profile_free(struct pp_profile *profile)
{
    if (!profile)
        return;
    shfree(profile->strings);
    hmfree(profile->functions);
    hmfree(profile->mappings);
    hmfree(profile->locations);
    hmfree(profile->stacks);
    hmfree(profile->labels);
    hmfree(profile->samples);
    arrfree(profile->values);
    arrfree(profile->comments);
    free(profile);
}

void pp_profile_drop(struct pp_profile **profile)
{
    pp_profile_free(*profile);
}

pp_id pp_profile_string(struct pp_profile *profile, const char *text)
{
    if (pp_text_is_utf8(text))
        return pp_profile_valid_string(profile, text);
    PP_AUTO(pp_drop_memory) char *escaped = pp_text_escape(text);
    return pp_profile_valid_string(profile, escaped);
}

pp_id pp_profile_bytes(struct pp_profile *profile, const void *bytes, size_t size)
{
    PP_AUTO(pp_drop_array) char *text = NULL;
    arrsetcap(text, size + 1);
    for (const char *at = bytes, *end = at + size; at < end;) {
        size_t length = strnlen(at, end - at);
        const char *piece = length ? at : "\\x00";
        size_t piece_size = length ? length : strlen(piece);
        memcpy(arraddnptr(text, piece_size), piece, piece_size);
        at += length ? length : 1;
    }
    arrput(text, 0);
    return pp_profile_string(profile, text);
}

pp_id pp_profile_intern_function(struct pp_profile *profile, struct pp_function function)
{
    return INTERN(profile->functions, function);
}

pp_id pp_profile_function(struct pp_profile *profile, const char *name, const char *file,
                          int32_t start_line)
{
    struct pp_function function = {.start_line = start_line};
    function.name = pp_profile_string(profile, name);
    function.file = pp_profile_string(profile, file);
    return INTERN(profile->functions, function);
}

pp_id pp_profile_mapping(struct pp_profile *profile, struct pp_mapping mapping)
{
    return INTERN(profile->mappings, mapping);
}

pp_id pp_profile_location(struct pp_profile *profile, struct pp_location location)
{
    return INTERN(profile->locations, location);
}

pp_id pp_profile_marker(struct pp_profile *profile, const char *name)
{
    struct pp_location location = {.function = pp_profile_function(profile, name, "", 0)};
    return pp_profile_location(profile, location);
}

pp_id pp_profile_stack(struct pp_profile *profile, pp_id callers, pp_id location)
{
    struct pp_stack stack = {callers, location};
    return INTERN(profile->stacks, stack);
}

pp_id pp_profile_descend(struct pp_profile *profile, pp_id **path, size_t depth, pp_id location)
{
    if (depth >= arrlenu(*path) || profile->stacks[(*path)[depth]].key.location != location) {
        arrsetlen(*path, depth + 1);
        (*path)[depth] = pp_profile_stack(profile, depth ? (*path)[depth - 1] : 0, location);
    }
    return (*path)[depth];
}

pp_id pp_profile_intern_label(struct pp_profile *profile, struct pp_label label)
{
    return INTERN(profile->labels, label);
}

pp_id pp_profile_text_label(struct pp_profile *profile, pp_id others, const char *key,
                            const char *text)
{
    if (!*text)
        return others; /* It would pass for the number 0. */
    struct pp_label label = {.others = others, .key = pp_profile_string(profile, key)};
    label.text = pp_profile_string(profile, text);
    return INTERN(profile->labels, label);
}

pp_id pp_profile_number_label(struct pp_profile *profile, pp_id others, const char *key,
                              int64_t number)
{
    struct pp_label label = {others, pp_profile_string(profile, key), .number = number};
    return INTERN(profile->labels, label);
}

const struct pp_label *pp_profile_find_label(const struct pp_profile *profile, pp_id labels,
                                             const char *key)
{
    for (; labels; labels = profile->labels[labels].key.others)
        if (!strcmp(pp_profile_text(profile, profile->labels[labels].key.key), key))
            return &profile->labels[labels].key;
    return NULL;
}

const char *pp_sample_label(const struct pp_profile *profile, size_t sample, const char *key)
{
    const struct pp_label *label =
        pp_profile_find_label(profile, profile->samples[sample].key.labels, key);
    return label ? pp_profile_text(profile, label->text) : "";
}

size_t pp_profile_add(struct pp_profile *profile, struct pp_sample sample, const int64_t *values)
{
    size_t known = hmlenu(profile->samples), index = INTERN(profile->samples, sample);
    for (size_t type = 0; type < profile->type_count; type++) {
        if (index == known)
            arrput(profile->values, 0);
        int64_t *total = &pp_profile_values(profile, index)[type];
        *total = pp_saturating_add(*total, values[type]);
    }
    return index;
}

void pp_profile_clear_samples(struct pp_profile *profile)
{
    hmfree(profile->samples);
    PP_CLEAR(profile->values);
}

struct pp_profile pp_profile_take_samples(struct pp_profile *profile)
{
    struct pp_profile taken = {
        .samples = profile->samples, .values = profile->values, .type_count = profile->type_count};
    profile->samples = NULL;
    profile->values = NULL;
    return taken;
}

void pp_profile_drop_samples(struct pp_profile *taken)
{
    hmfree(taken->samples);
    arrfree(taken->values);
}

void pp_profile_keep_samples(struct pp_profile *profile, const bool *kept)
{
    PP_AUTO(pp_profile_drop_samples) struct pp_profile all = pp_profile_take_samples(profile);
    for (size_t i = 0; i < hmlenu(all.samples); i++)
        if (kept[i])
            pp_profile_add(profile, all.samples[i].key, pp_profile_values(&all, i));
}

int64_t pp_profile_total(const struct pp_profile *profile, size_t type)
{
    int64_t total = 0;
    for (size_t i = 0; i < hmlenu(profile->samples); i++)
        total = pp_saturating_add(total, pp_profile_values(profile, i)[type]);
    return total;
}

int pp_profile_find_type(const struct pp_profile *profile, const char *name)
{
    for (size_t type = 0; type < profile->type_count; type++)
        if (!strcasecmp(pp_profile_type_name(profile, type), name))
            return type;
    return -1;
}

int pp_profile_choose_type(const struct pp_profile *profile, const char *name,
                           struct pp_error *error)
{
    int type = name ? pp_profile_find_type(profile, name) : (int)profile->default_type;
    if (type >= 0)
        return type;
    PP_AUTO(pp_drop_memory) char *known = pp_strdup("");
    for (size_t i = 0; i < profile->type_count; i++)
        pp_append(&known, "%s%s", i ? ", " : "", pp_profile_type_name(profile, i));
    pp_fail(error, PP_ERROR_INPUT, "there is no sample type '%s'; give --type one of: %s", name,
            known);
    return -1;
}
