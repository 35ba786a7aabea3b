/* Memory that stops answering after so many reads. It is for a search whose loops are each bounded,
 * but nest so deeply that their bounds multiply. */
#pragma once

#include "proc/memory.h"

struct pp_ration {
    const struct pp_memory *source;
    size_t reads_left;
};

struct pp_memory pp_rationed(struct pp_ration *ration);
