/* The sampler's loop. Time passes in rounds of one period, and each active target is looked at
 * once in a round, at a random instant, so that periodic work cannot hide. A round has a tick for
 * each core on which targets run: the sampler moves there first, and then sleeps. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "sampler/scout.h"

struct pp_rounds {
    struct pp_context context;
    struct pp_scout scout;
    pthread_mutex_t lock; /* Held by the sampler's thread, except while it sleeps. */
    sem_t stop;
    int64_t finish_at;
    bool renewal_due;

    int64_t number, start;
    struct pp_visit {
        int core;
        struct pp_member *member;
    } * visits;
    int *cores;
    int idle_load;
    unsigned short random[3];
    int64_t reviewed_at;
};

/* Runs, with the lock held, until `stop` is posted, `finish_at` comes or no target is left. */
void pp_rounds_run(struct pp_rounds *rounds);
