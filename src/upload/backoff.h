/* How long to wait after a failure. The jitter keeps a fleet from coming back all at once. */
#pragma once

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"

struct pp_backoff {
    int64_t first, longest;
    int64_t ceiling; /* Set it to 0 after a success. */
};

/* Half to all of a ceiling that doubles; or the server's delay and up to a tenth more. */
static inline int64_t pp_backoff_next(struct pp_backoff *backoff, int64_t server_delay)
{
    double chance = arc4random() / (double)UINT32_MAX;
    if (server_delay)
        return MAX(server_delay, backoff->first / 2) * (1 + chance / 10);
    backoff->ceiling = MIN(MAX(backoff->first, 2 * backoff->ceiling), backoff->longest);
    return backoff->ceiling * (1 + chance) / 2;
}
