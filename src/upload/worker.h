/* A thread that leaves every signal to the others. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

struct pp_worker {
    pthread_t thread;
    bool running;
};

/* Does nothing if it runs already. Returns 0, or an errno. */
static inline int pp_worker_start(struct pp_worker *worker, const char *name, void *(*run)(void *),
                                  void *argument)
{
    if (worker->running)
        return 0;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&worker->thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    worker->running = !failure;
    if (worker->running)
        pthread_setname_np(worker->thread, name);
    return failure;
}

static inline void pp_worker_join(struct pp_worker *worker)
{
    if (worker->running)
        pthread_join(worker->thread, NULL);
    worker->running = false;
}
