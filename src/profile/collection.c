#include "profile/collection.h"

#include "base/containers.h"
#include "profile/limits.h"
#include "profile/load.h"

static const char *const timeline_labels[] = {"start_ns", NULL};

static bool cover(struct pp_collection *collection, const struct pp_profile *profile,
                  struct pp_error *error)
{
    struct pp_profile *sum = collection->sum;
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
        struct pp_coverage *coverage = &collection->coverage[type];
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

static bool add_file(struct pp_collection *collection, const char *path, struct pp_error *error)
{
    struct pp_profile *profile = pp_profile_load(path, error);
    if (!profile)
        return false;
    if (collection->wants && !collection->wants(collection->context, profile)) {
        pp_profile_free(profile);
        return true;
    }
    if (!collection->count++) {
        collection->sum = profile;
        return cover(collection, profile, error);
    }
    PP_AUTO(pp_profile_drop) struct pp_profile *added = profile;
    if (collection->count == 2)
        forget_timeline(&collection->sum);
    if (!cover(collection, added, error))
        return pp_error_wrap(error, "cannot add %s", path);
    struct pp_profile *sum = collection->sum;
    pp_profile_merge_without(sum, added, timeline_labels);
    if (added->start_time && (!sum->start_time || added->start_time < sum->start_time))
        sum->start_time = added->start_time;
    return true;
}

bool pp_collection_load(struct pp_collection *collection, const char *path, struct pp_error *error)
{
    PP_AUTO(pp_drop_array) char **paths = NULL;
    bool loaded = pp_profile_list_files(path, &paths, error);
    PP_EACH (file, paths) {
        loaded = loaded && add_file(collection, *file, error);
        free(*file);
    }
    return loaded;
}

int pp_collection_choose_type(struct pp_collection *collection, const char *name,
                              struct pp_error *error)
{
    int type = pp_profile_choose_type(collection->sum, name, error);
    if (type >= 0)
        collection->sum->duration = collection->coverage[type].duration;
    return type;
}

void pp_collection_average(struct pp_collection *collection, size_t chosen_type)
{
    struct pp_profile *sum = collection->sum;
    sum->duration /= (int64_t)collection->coverage[chosen_type].count;
    for (size_t type = 0; type < sum->type_count; type++) {
        int64_t count = collection->coverage[type].count, carried = count / 2;
        for (size_t i = 0; i < hmlenu(sum->samples); i++) {
            int64_t *value = &pp_profile_values(sum, i)[type];
            carried += *value % count;
            *value = *value / count + carried / count;
            carried %= count;
        }
    }
}

void pp_collection_drop(struct pp_collection *collection)
{
    pp_profile_free(collection->sum);
}
