#include "view/joint.h"

#include "base/containers.h"
#include "profile/merge.h"

static struct pp_joint_samples join(struct pp_profile *tables, const struct pp_profile *profile)
{
    struct pp_joint_samples joined = {0};
    pp_profile_merge(tables, profile);
    for (size_t i = 0; i < hmlenu(tables->samples); i++) {
        arrput(joined.samples, tables->samples[i].key);
        for (size_t type = 0; type < tables->type_count; type++)
            arrput(joined.values, pp_profile_values(tables, i)[type]);
    }
    pp_profile_clear_samples(tables);
    return joined;
}

/* The functions from `first_of_base` on are in the base alone. */
static struct pp_joint_place *find_places(const struct pp_profile *tables, bool across_versions,
                                          size_t first_of_base)
{
    struct {
        struct pp_function key;
        pp_id value;
    } *first = NULL;
    struct pp_joint_place *places = pp_alloc(hmlenu(tables->locations) * sizeof *places);
    for (pp_id id = 1; id < hmlenu(tables->locations); id++) {
        const struct pp_location *location = &tables->locations[id].key;
        places[id] = (struct pp_joint_place){location->function, location->line};
        if (!across_versions)
            continue;
        const struct pp_function *function = &tables->functions[location->function].key;
        struct pp_function anywhere = {function->name, function->file, 0};
        if (hmgeti(first, anywhere) < 0)
            hmput(first, anywhere, location->function);
        places[id].function = hmget(first, anywhere);
        int32_t start_now = tables->functions[places[id].function].key.start_line;
        int64_t line = (int64_t)location->line - function->start_line + start_now;
        if (location->function >= first_of_base && location->line > 0 && function->start_line > 0 &&
            start_now > 0 && line > 0 && line <= INT32_MAX)
            places[id].line = (int32_t)line;
    }
    hmfree(first);
    return places;
}

struct pp_joint pp_joint_of(const struct pp_view *view)
{
    struct pp_joint joint = {.tables = pp_profile_new_like(view->profile)};
    joint.profile = join(joint.tables, view->profile);
    size_t first_of_base = hmlenu(joint.tables->functions);
    if (view->base)
        joint.base = join(joint.tables, view->base);
    joint.places = find_places(joint.tables, view->base, first_of_base);
    return joint;
}

void pp_joint_drop(struct pp_joint *joint)
{
    pp_profile_free(joint->tables);
    free(joint->places);
    arrfree(joint->profile.samples);
    arrfree(joint->profile.values);
    arrfree(joint->base.samples);
    arrfree(joint->base.values);
}
