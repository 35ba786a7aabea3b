#include "cmd/report_containers.h"

#include "base/containers.h"
#include "base/text.h"
#include "cmd/messages.h"

#define PICK PP_CONTAINER_LABEL "="

enum { MAX_NAMED = 5 };

struct share {
    size_t key; /* The container's name in the profile's strings; 0 for none. */
    int64_t value;
};

/* With NULL, whether it picks any. */
static bool picks(const struct pp_filter *filter, const char *container)
{
    PP_EACH (entry, filter->labels)
        if (!strncmp(*entry, PICK, strlen(PICK)) &&
            (!container || !strcmp(*entry + strlen(PICK), container)))
            return true;
    return false;
}

bool containers_wanted_in(const void *filter, const struct pp_profile *profile)
{
    if (!picks(filter, NULL))
        return true;
    for (size_t id = 1; id < hmlenu(profile->labels); id++) {
        const struct pp_label *label = &profile->labels[id].key;
        if (!strcmp(pp_profile_text(profile, label->key), PP_CONTAINER_LABEL) &&
            (!label->text || picks(filter, pp_profile_text(profile, label->text))))
            return true;
    }
    return false;
}

static int largest_first(const void *first, const void *second)
{
    const struct share *a = first, *b = second;
    return (a->value < b->value) - (a->value > b->value);
}

void containers_note_mixture(const struct pp_filter *filter, const struct pp_profile *profile,
                             size_t type, const char *subject)
{
    if (picks(filter, NULL))
        return;
    struct share *shares = NULL;
    for (size_t i = 0; i < hmlenu(profile->samples); i++) {
        const struct pp_label *label =
            pp_profile_find_label(profile, profile->samples[i].key.labels, PP_CONTAINER_LABEL);
        size_t name = label ? label->text : 0;
        int64_t sum = pp_saturating_add(hmget(shares, name), pp_profile_values(profile, i)[type]);
        hmput(shares, name, sum);
    }
    if (hmlen(shares) > 1) {
        bool outside = hmdel(shares, (size_t){0});
        size_t count = hmlenu(shares);
        qsort(shares, count, sizeof *shares, largest_first);
        PP_AUTO(pp_drop_memory) char *names = pp_strdup("");
        for (size_t i = 0; i < count && i < MAX_NAMED; i++)
            pp_append(&names, " %.64s", pp_profile_text(profile, (pp_id)shares[i].key));
        report_note("%s adds up %zu container%s%s; pick one with --label " PICK "ID:%s%s", subject,
                    count, pp_plural((int64_t)count), outside ? " and other processes" : "", names,
                    count > MAX_NAMED ? " and smaller ones" : "");
    }
    hmfree(shares);
}
