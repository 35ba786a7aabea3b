#include "profile/pile.h"

#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "profile/limits.h"
#include "profile/load.h"
#include "profile/merge.h"

static const char *const timeline_labels[] = {"start_ns", NULL};

bool pp_profiles_can_meet(const struct pp_profile *a, const struct pp_profile *b,
                          struct pp_error *error)
{
    return a->is_unitless == b->is_unitless ||
           pp_fail(error, PP_ERROR_INPUT,
                   "folded stacks have no unit, so they do not mix with pprof; first fold that "
                   "too, with `pyprof report FILE --type TYPE -o FILE.folded`");
}

static bool cover(struct pp_pile *pile, const struct pp_profile *profile, struct pp_error *error)
{
    struct pp_profile *sum = pile->sum;
    for (size_t i = 0; i < profile->type_count; i++) {
        const char *name = pp_profile_type_name(profile, i), *unit = pp_profile_unit(profile, i);
        int type = pp_profile_find_type(sum, name);
        if (type < 0 && !pp_within_limit(sum->type_count + 1, PP_MAX_VALUES, "sample types", error))
            return false;
        if (type < 0)
            type = pp_profile_add_type(sum, name, unit);
        if (strcasecmp(unit, pp_profile_unit(sum, type)) != 0)
            return pp_fail(error, PP_ERROR_INPUT,
                           "it gives %s in %s, and earlier files in %s; report on them apart", name,
                           unit, pp_profile_unit(sum, type));
        struct pp_coverage *coverage = &pile->coverage[type];
        bool timed = profile->duration && (coverage->duration || !coverage->count);
        coverage->duration = timed ? pp_saturating_add(coverage->duration, profile->duration) : 0;
        coverage->count++;
    }
    return true;
}

static void forget_timeline(struct pp_profile **profile)
{
    if (shgeti((*profile)->strings, *timeline_labels) < 0)
        return;
    PP_AUTO(pp_profile_drop) struct pp_profile *timeline = *profile;
    *profile = pp_profile_new_like(timeline);
    pp_profile_merge_without(*profile, timeline, timeline_labels);
}

static bool is_output(const struct pp_pile *pile, const char *path)
{
    struct stat input, output;
    return pile->output && !stat(pile->output, &output) &&
           !(strcmp(path, "-") ? stat(path, &input) : fstat(STDIN_FILENO, &input)) &&
           pp_same_file(&input, &output);
}

static bool add_file(struct pp_pile *pile, const char *path, struct pp_error *error)
{
    /* A filter would lose samples for good, and a sum would count them again at each run. */
    if (is_output(pile, path))
        return pp_fail(error, PP_ERROR_INPUT,
                       "%s is both an input and the output; write elsewhere, or remove it first",
                       pile->output);
    struct pp_profile *profile = pp_profile_load(path, error);
    if (!profile)
        return false;
    if (pile->wants && !pile->wants(pile->context, profile)) {
        pp_profile_free(profile);
        return true;
    }
    if (!pile->count++) {
        pile->sum = profile;
        pile->first_path = pp_strdup(path);
        return cover(pile, profile, error);
    }
    PP_AUTO(pp_profile_drop) struct pp_profile *added = profile;
    if (pile->count == 2)
        forget_timeline(&pile->sum);
    if (!pp_profiles_can_meet(pile->sum, added, error) || !cover(pile, added, error))
        return pp_error_wrap(error, "cannot add %s", path);
    struct pp_profile *sum = pile->sum;
    pp_profile_merge_without(sum, added, timeline_labels);
    if (added->start_time && (!sum->start_time || added->start_time < sum->start_time))
        sum->start_time = added->start_time;
    return true;
}

bool pp_pile_load(struct pp_pile *pile, const char *path, struct pp_error *error)
{
    PP_AUTO(pp_drop_array) char **paths = NULL;
    bool loaded = pp_profile_list_files(path, &paths, error);
    PP_EACH (file, paths) {
        loaded = loaded && add_file(pile, *file, error);
        free(*file);
    }
    return loaded;
}

int pp_pile_choose_type(struct pp_pile *pile, const char *name, struct pp_error *error)
{
    int type = pp_profile_choose_type(pile->sum, name, error);
    if (type >= 0)
        pile->sum->duration = pile->coverage[type].duration;
    return type;
}

void pp_pile_average(struct pp_pile *pile, size_t chosen_type)
{
    struct pp_profile *sum = pile->sum;
    sum->duration /= (int64_t)pile->coverage[chosen_type].count;
    for (size_t type = 0; type < sum->type_count; type++) {
        int64_t count = pile->coverage[type].count, carried = count / 2;
        for (size_t i = 0; i < hmlenu(sum->samples); i++) {
            int64_t *value = &pp_profile_values(sum, i)[type];
            carried += *value % count;
            *value = *value / count + carried / count;
            carried %= count;
        }
    }
}

void pp_pile_drop(struct pp_pile *pile)
{
    pp_profile_free(pile->sum);
    free(pile->first_path);
}
