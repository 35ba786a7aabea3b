#include "agent/portions.h"

#include "base/containers.h"
#include "profile/merge.h"

/* For processes whose labels were folded together, or that ended before their group was read. */
static const struct pp_container UNKNOWN = {.name = "unknown"};

static struct pp_profile *profile_for(struct pp_portion **set, const struct pp_container *container,
                                      const struct pp_profile *model)
{
    PP_EACH (portion, *set)
        if (!strcmp(portion->container.name, container->name))
            return portion->profile;
    arrput(*set, ((struct pp_portion){*container, pp_profile_new_like(model)}));
    return arrlast(*set).profile;
}

struct pp_portion *pp_portions_split(struct pp_profile *profile, struct pp_cgroups *cgroups)
{
    struct pp_portion *set = NULL;
    PP_AUTO(pp_profile_drop_samples) struct pp_profile all = pp_profile_take_samples(profile);
    PP_AUTO(pp_drop_array) const struct pp_profile **homes = NULL;
    for (size_t i = 0; i < hmlenu(all.samples); i++) {
        const struct pp_label *pid =
            pp_profile_find_label(profile, all.samples[i].key.labels, "pid");
        struct pp_container container;
        bool known = (pid && pp_cgroups_container(cgroups, (pid_t)pid->number, &container)) ||
                     pp_cgroups_container(cgroups, 0, &container);
        arrput(homes, profile_for(&set, known ? &container : &UNKNOWN, profile));
    }
    PP_EACH (portion, set) {
        for (size_t i = 0; i < arrlenu(homes); i++) {
            if (homes[i] != portion->profile)
                continue;
            struct pp_sample sample = all.samples[i].key;
            sample.labels = pp_profile_text_label(profile, sample.labels, PP_CONTAINER_LABEL,
                                                  portion->container.name);
            pp_profile_add(profile, sample, pp_profile_values(&all, i));
        }
        pp_profile_merge(portion->profile, profile);
        pp_profile_clear_samples(profile);
    }
    return set;
}

void pp_portions_merge(struct pp_portion **into, const struct pp_portion *from)
{
    PP_EACH (portion, from)
        pp_profile_merge(profile_for(into, &portion->container, portion->profile),
                         portion->profile);
}

static void put_under_root(struct pp_profile *profile, const char *name)
{
    PP_AUTO(pp_profile_drop_samples) struct pp_profile all = pp_profile_take_samples(profile);
    PP_AUTO(pp_drop_array) pp_id *moved = NULL;
    size_t count = hmlenu(profile->stacks);
    arrput(moved, pp_profile_stack(profile, 0, pp_profile_marker(profile, name)));
    for (size_t id = 1; id < count; id++) {
        struct pp_stack stack = profile->stacks[id].key;
        pp_id deeper = pp_profile_stack(profile, moved[stack.callers], stack.location);
        arrput(moved, deeper);
    }
    for (size_t i = 0; i < hmlenu(all.samples); i++) {
        struct pp_sample sample = all.samples[i].key;
        sample.stack = moved[sample.stack];
        pp_profile_add(profile, sample, pp_profile_values(&all, i));
    }
}

void pp_portions_join(struct pp_profile *into, const struct pp_portion *set, const char *container)
{
    PP_EACH (portion, set) {
        const char *name = portion->container.name;
        if (container && strcmp(container, name) != 0)
            continue;
        into->program =
            pp_profile_string(into, pp_profile_text(portion->profile, portion->profile->program));
        if (container || arrlen(set) == 1) {
            pp_profile_merge(into, portion->profile);
            continue;
        }
        PP_AUTO(pp_profile_drop) struct pp_profile *copy = pp_profile_new_like(portion->profile);
        PP_AUTO(pp_drop_memory)
        char *root = *name ? pp_format("[container %s]", name) : pp_strdup("[beside pyprof]");
        pp_profile_merge(copy, portion->profile);
        put_under_root(copy, root);
        pp_profile_merge(into, copy);
    }
}

void pp_portions_drop(struct pp_portion **set)
{
    PP_EACH (portion, *set)
        pp_profile_free(portion->profile);
    arrfree(*set);
}
