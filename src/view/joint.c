#include "view/joint.h"

#include "base/containers.h"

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

struct pp_joint pp_joint_of(const struct pp_view *view)
{
    struct pp_joint joint = {.tables = pp_profile_new_like(view->profile)};
    joint.profile = join(joint.tables, view->profile);
    if (view->base)
        joint.base = join(joint.tables, view->base);
    return joint;
}

void pp_joint_drop(struct pp_joint *joint)
{
    pp_profile_free(joint->tables);
    arrfree(joint->profile.samples);
    arrfree(joint->profile.values);
    arrfree(joint->base.samples);
    arrfree(joint->base.values);
}
