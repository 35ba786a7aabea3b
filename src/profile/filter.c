#include "profile/filter.h"

#include "base/containers.h"
#include "base/pattern.h"

static bool check_patterns(const char **patterns, struct pp_error *error)
{
    PP_EACH (pattern, patterns)
        if (!pp_pattern_check(*pattern, error))
            return false;
    return true;
}

bool pp_filter_check(const struct pp_filter *filter, struct pp_error *error)
{
    PP_EACH (label, filter->labels)
        if (**label == '=' || !strchr(*label, '='))
            return pp_fail(error, PP_ERROR_INPUT,
                           "a label is written KEY=VALUE, as in state=running, not '%s'", *label);
    return check_patterns(filter->functions, error) && check_patterns(filter->excluded, error) &&
           check_patterns(filter->threads, error);
}

static bool parse_number(const char *text, int64_t *number)
{
    char *end;
    *number = strtoll(text, &end, 10);
    return end > text && !*end;
}

/* As an expression, "[gc]" would match every name with a g or a c in it. */
static bool is_marker(const char *pattern)
{
    return *pattern == '[' &&
           !strcmp(pattern + 1 + strspn(pattern + 1, "abcdefghijklmnopqrstuvwxyz 0123456789"), "]");
}

/* For each string, whether it matches a pattern. A name as it is shown always does. */
static bool *match_strings(const struct pp_profile *profile, const char **patterns, bool skip_ids)
{
    bool *matches = pp_alloc(shlenu(profile->strings));
    PP_EACH (pattern, patterns) {
        regex_t regex;
        int64_t id;
        if ((skip_ids && parse_number(*pattern, &id)) ||
            !pp_pattern_compile(&regex, *pattern, &(struct pp_error){0}))
            continue;
        bool marker = is_marker(*pattern);
        for (pp_id string = 1; string < shlenu(profile->strings); string++) {
            const char *text = pp_profile_text(profile, string);
            matches[string] |= marker ? !strncmp(text, *pattern, strlen(*pattern) - 1)
                                      : !strcmp(text, *pattern) || !regexec(&regex, text, 0, 0, 0);
        }
        regfree(&regex);
    }
    return matches;
}

static void narrow_by_function(const struct pp_profile *profile, const char **patterns, bool wanted,
                               bool *kept)
{
    PP_AUTO(pp_drop_memory) bool *names = match_strings(profile, patterns, false);
    PP_AUTO(pp_drop_memory) bool *stacks = pp_alloc(hmlenu(profile->stacks));
    for (pp_id id = 1; id < hmlenu(profile->stacks); id++) {
        struct pp_stack stack = profile->stacks[id].key;
        stacks[id] = stacks[stack.callers] || names[pp_function_at(profile, stack.location)->name];
    }
    for (size_t i = 0; i < hmlenu(profile->samples); i++)
        kept[i] &= stacks[profile->samples[i].key.stack] == wanted;
}

static bool has_value(const struct pp_profile *profile, const struct pp_label *label,
                      const char *value)
{
    int64_t number;
    return label->text ? !strcmp(pp_profile_text(profile, label->text), value)
                       : parse_number(value, &number) && number == label->number;
}

static void narrow_by_thread(const struct pp_profile *profile, const char **threads, bool *kept)
{
    PP_AUTO(pp_drop_memory) bool *names = match_strings(profile, threads, true);
    for (size_t i = 0; i < hmlenu(profile->samples); i++) {
        pp_id labels = profile->samples[i].key.labels;
        const struct pp_label *name = pp_profile_find_label(profile, labels, "thread");
        const struct pp_label *tid = pp_profile_find_label(profile, labels, "tid");
        bool met = name && names[name->text];
        PP_EACH (thread, threads)
            met = met || (tid && has_value(profile, tid, *thread)) ||
                  (name && has_value(profile, name, *thread));
        kept[i] &= met;
    }
}

/* By every entry of `labels` that has the key of `entry`. */
static void narrow_by_label(const struct pp_profile *profile, const char **labels,
                            const char *entry, bool *kept)
{
    int length = strcspn(entry, "=");
    PP_AUTO(pp_drop_memory) char *key = pp_format("%.*s", length, entry);
    PP_AUTO(pp_drop_memory) bool *met = pp_alloc(hmlenu(profile->labels));
    for (pp_id id = 1; id < hmlenu(profile->labels); id++) {
        const struct pp_label *label = &profile->labels[id].key;
        met[id] = met[label->others];
        if (!strcmp(pp_profile_text(profile, label->key), key))
            PP_EACH (wanted, labels)
                met[id] |= !strncmp(*wanted, entry, length + 1) &&
                           has_value(profile, label, *wanted + length + 1);
    }
    for (size_t i = 0; i < hmlenu(profile->samples); i++)
        kept[i] &= met[profile->samples[i].key.labels];
}

/* The first few values of the label `key`, or without one the keys. NULL if there are none. */
static char *list_labels(const struct pp_profile *profile, const char *key)
{
    enum { MOST = 8 };
    PP_AUTO(pp_drop_memory) bool *listed = pp_alloc(shlenu(profile->strings));
    char *list = NULL;
    for (pp_id id = 1, count = 0; id < hmlenu(profile->labels) && count <= MOST; id++) {
        const struct pp_label *label = &profile->labels[id].key;
        pp_id name = key ? label->text : label->key;
        if (!name || listed[name] ||
            (key && strcmp(pp_profile_text(profile, label->key), key) != 0))
            continue;
        listed[name] = true;
        pp_append(&list, "%s%.60s", list ? ", " : "",
                  count++ < MOST ? pp_profile_text(profile, name) : "...");
    }
    return list;
}

char *pp_filter_missing_label(const struct pp_filter *filter, const struct pp_profile *profile)
{
    PP_EACH (entry, filter->labels) {
        int length = strcspn(*entry, "=");
        PP_AUTO(pp_drop_memory) char *key = pp_format("%.*s", length, *entry);
        bool has_key = false, met = false;
        for (pp_id id = 1; id < hmlenu(profile->labels) && !met; id++) {
            const struct pp_label *label = &profile->labels[id].key;
            if (!strcmp(pp_profile_text(profile, label->key), key)) {
                has_key = true;
                met = has_value(profile, label, *entry + length + 1);
            }
        }
        if (met)
            continue;
        PP_AUTO(pp_drop_memory) char *known = list_labels(profile, has_key ? key : NULL);
        if (!known)
            return pp_format("no sample has the label %s", *entry);
        return pp_format("no sample has the label %s; %s: %s", *entry,
                         has_key ? "its values are" : "the keys are", known);
    }
    return NULL;
}

void pp_filter_apply(const struct pp_filter *filter, struct pp_profile *profile)
{
    if (!filter->functions && !filter->excluded && !filter->threads && !filter->labels)
        return;
    PP_AUTO(pp_drop_memory) bool *kept = pp_alloc(hmlenu(profile->samples));
    memset(kept, true, hmlenu(profile->samples));
    if (filter->functions)
        narrow_by_function(profile, filter->functions, true, kept);
    if (filter->excluded)
        narrow_by_function(profile, filter->excluded, false, kept);
    if (filter->threads)
        narrow_by_thread(profile, filter->threads, kept);
    PP_EACH (entry, filter->labels)
        narrow_by_label(profile, filter->labels, *entry, kept);
    pp_profile_keep_samples(profile, kept);
}

void pp_filter_drop(struct pp_filter *filter)
{
    arrfree(filter->functions);
    arrfree(filter->excluded);
    arrfree(filter->threads);
    arrfree(filter->labels);
}
