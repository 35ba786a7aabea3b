#include "sampler/sampler.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "profile/merge.h"
#include "sampler/context.h"
#include "sampler/rounds.h"
#include "sampler/target.h"

struct pp_sampler {
    struct pp_rounds rounds;
    struct pp_sampler_options options;
    pthread_t thread;
    sem_t started;
    bool attached, joined;
    sigset_t handed_over; /* Signals that the caller blocks while the sampler runs. */
    struct pp_error error;
    int finished_fd;
    int64_t finished_at;  /* 0 while it runs. */
    int64_t epoch_offset; /* From the monotonic clock, taken once so that windows abut. */
};

static void *run(void *argument)
{
    struct pp_sampler *sampler = argument;
    struct pp_rounds *rounds = &sampler->rounds;
    struct pp_context *context = &rounds->context;
    pp_context_begin(context, &sampler->options);

    pthread_mutex_lock(&rounds->lock);
    context->ledger.window_start = pp_now();
    int64_t duration = sampler->options.duration;
    rounds->finish_at = duration ? context->ledger.window_start + duration : INT64_MAX;
    sampler->attached = pp_scout_start(&rounds->scout, context, &sampler->options, &sampler->error);
    sem_post(&sampler->started);
    if (sampler->attached) {
        pthread_setname_np(pthread_self(), "pyprof-sampler");
        pp_rounds_run(rounds);
    }
    sampler->finished_at = pp_now();
    pp_guest_give_back(&context->guest);
    pp_scout_finish(&rounds->scout, sampler->finished_at);
    context->quality.own_cpu = pp_clock(CLOCK_THREAD_CPUTIME_ID);
    pp_context_end(context);
    pthread_mutex_unlock(&rounds->lock);
    eventfd_write(sampler->finished_fd, 1);
    return NULL;
}

static void hand_over_suspension(struct pp_sampler *sampler)
{
    sigset_t before;
    sigaddset(&sampler->handed_over, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &sampler->handed_over, &before);
    if (sigismember(&before, SIGTSTP))
        sigemptyset(&sampler->handed_over);
}

struct pp_sampler *pp_sampler_start(const struct pp_sampler_options *options,
                                    struct pp_error *error)
{
    struct pp_sampler *sampler = pp_alloc(sizeof *sampler);
    int64_t period = PP_SECOND / options->rate;
    sampler->options = *options;
    sampler->epoch_offset = pp_clock(CLOCK_REALTIME) - pp_now();
    sampler->rounds.context.ledger = (struct pp_ledger){
        .profile = pp_profile_new_recording(period, options->tasks),
        .period = period,
        .timeline = options->timeline,
    };
    sampler->rounds.context.sources = options->sources;
    sampler->rounds.context.with_tasks = options->tasks;
    pthread_mutex_init(&sampler->rounds.lock, NULL);
    sem_init(&sampler->rounds.stop, 0, 0);
    sem_init(&sampler->started, 0, 0);
    sampler->finished_fd = eventfd(0, EFD_CLOEXEC);
    int status =
        sampler->finished_fd < 0 ? errno : pthread_create(&sampler->thread, NULL, run, sampler);
    if (status) {
        sampler->joined = true;
        pp_fail(&sampler->error, PP_ERROR_SYSTEM, "cannot start the sampler: %s", strerror(status));
    }
    if (!status && (options->stops.native || options->stops.pause))
        hand_over_suspension(sampler);
    while (!status && sem_wait(&sampler->started))
        continue;
    if (sampler->attached)
        return sampler;
    *error = sampler->error;
    pp_sampler_free(sampler);
    return NULL;
}

int pp_sampler_finished_fd(const struct pp_sampler *sampler)
{
    return sampler->finished_fd;
}

struct pp_quality pp_sampler_quality(struct pp_sampler *sampler)
{
    pthread_mutex_lock(&sampler->rounds.lock);
    struct pp_quality quality = sampler->rounds.context.quality;
    pthread_mutex_unlock(&sampler->rounds.lock);
    return quality;
}

int pp_sampler_targets(struct pp_sampler *sampler, struct pp_error *refusal)
{
    pthread_mutex_lock(&sampler->rounds.lock);
    int count = (int)arrlen(sampler->rounds.scout.attached);
    *refusal = sampler->rounds.scout.refusal;
    pthread_mutex_unlock(&sampler->rounds.lock);
    return count;
}

static void join(struct pp_sampler *sampler)
{
    if (sampler->joined)
        return;
    sem_post(&sampler->rounds.stop);
    pthread_join(sampler->thread, NULL);
    pthread_sigmask(SIG_UNBLOCK, &sampler->handed_over, NULL);
    sampler->joined = true;
}

bool pp_sampler_stop(struct pp_sampler *sampler, struct pp_error *error)
{
    join(sampler);
    if (sampler->rounds.context.quality.processes)
        return true;
    *error = sampler->rounds.scout.refusal;
    if (*sampler->rounds.context.quality.left_out)
        return false;
    return pp_fail(error, PP_ERROR_NOT_PYTHON,
                   "no Python interpreter was found: the command is not Python, or it ended "
                   "within a few milliseconds");
}

/* A profile never forgets a name or a stack. Past this many that a window did not need, the
 * sampler starts afresh, so that months of windows take no more memory than minutes. */
enum { SPARE_ENTRIES = 4000 };
enum { STACKS_PER_ENTRY = 4 }; /* They are small, and a big program needs them again soon. */

static ptrdiff_t entries(const struct pp_profile *profile)
{
    return hmlen(profile->stacks) / STACKS_PER_ENTRY + hmlen(profile->labels) +
           shlen(profile->strings);
}

struct pp_profile *pp_sampler_take(struct pp_sampler *sampler)
{
    struct pp_rounds *rounds = &sampler->rounds;
    struct pp_ledger *ledger = &rounds->context.ledger;
    struct pp_profile *taken = pp_profile_new_recording(ledger->period, sampler->options.tasks);
    pthread_mutex_lock(&rounds->lock);
    int64_t end = sampler->finished_at ? sampler->finished_at : pp_now();
    if (sampler->finished_at) {
        /* Nothing refers to its ids any more, so it needs no copy. */
        struct pp_profile *empty = taken;
        taken = ledger->profile;
        ledger->profile = empty;
        pp_task_ledger_take(&rounds->context.task_ledger, taken, taken);
    } else {
        PP_EACH (member, rounds->scout.attached)
            pp_target_settle((*member)->target, end);
        pp_profile_merge(taken, ledger->profile);
        pp_task_ledger_take(&rounds->context.task_ledger, ledger->profile, taken);
        taken->program =
            pp_profile_string(taken, pp_profile_text(ledger->profile, ledger->profile->program));
        pp_profile_clear_samples(ledger->profile);
        rounds->renewal_due = entries(ledger->profile) > 2 * entries(taken) + SPARE_ENTRIES;
    }
    taken->start_time = ledger->window_start + sampler->epoch_offset;
    taken->duration = end - ledger->window_start;
    ledger->window_start = end;
    ledger->ended_threads = ledger->ended_processes = ledger->short_lived_functions = 0;
    pthread_mutex_unlock(&rounds->lock);
    return taken;
}

void pp_sampler_free(struct pp_sampler *sampler)
{
    if (!sampler)
        return;
    join(sampler);
    pp_profile_free(sampler->rounds.context.ledger.profile);
    pp_task_ledger_free(&sampler->rounds.context.task_ledger);
    pp_drop_fd(&sampler->finished_fd);
    free(sampler);
}
