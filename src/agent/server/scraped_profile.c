#include "agent/server/scraped_profile.h"

#include "base/containers.h"
#include "profile/merge.h"

enum { COUNT, TIME };

/* A store makes a series of each value of a text label, and these have no end of values. */
static const char *const UNBOUNDED_LABELS[] = {"thread", "task", NULL};

static struct pp_profile *new_empty(const struct pp_span *span, const char *type, int64_t period)
{
    struct pp_profile *profile = pp_profile_new();
    pp_profile_add_type(profile, "samples", "count");
    profile->default_type = pp_profile_add_type(profile, type, "nanoseconds");
    profile->period_type = profile->types[TIME];
    profile->period = period;
    profile->start_time = span->start_time;
    profile->duration = span->duration;
    return profile;
}

struct pp_profile *pp_scraped_profile(const struct pp_span *span, const char *type,
                                      const char *container, int64_t period)
{
    PP_AUTO(pp_profile_drop) struct pp_profile *joined = new_empty(span, type, period);
    pp_portions_join(joined, span->portions, container);
    struct pp_profile *profile = pp_profile_new_like(joined);
    pp_profile_merge_without(profile, joined, UNBOUNDED_LABELS);

    PP_AUTO(pp_drop_array) bool *kept = NULL;
    for (size_t i = 0; i < hmlenu(profile->samples); i++) {
        int64_t *values = pp_profile_values(profile, i);
        values[COUNT] = (values[TIME] + period / 2) / period;
        arrput(kept, values[TIME] > 0);
    }
    pp_profile_keep_samples(profile, kept);
    return profile;
}
