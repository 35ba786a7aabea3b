#include "proc/ration.h"

static size_t gather(void *context, const struct pp_range *ranges, size_t count, void *into)
{
    struct pp_ration *ration = context;
    if (!ration->reads_left)
        return 0;
    ration->reads_left--;
    return ration->source->gather(ration->source->context, ranges, count, into);
}

struct pp_memory pp_rationed(struct pp_ration *ration)
{
    return (struct pp_memory){gather, ration};
}
