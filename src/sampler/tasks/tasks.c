#include "sampler/tasks/tasks.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/containers.h"
#include "proc/page_cache.h"
#include "sampler/pace.h"
#include "sampler/stacks.h"
#include "sampler/tasks/capture.h"
#include "sampler/tasks/census.h"

#define DEFAULT_PERIOD (10 * PP_MILLISECOND)
#define MAX_CREDIT (3 * PP_MILLISECOND)
#define MAX_RESERVE (200 * PP_MILLISECOND) /* The first reading of some ten thousand tasks. */
#define TOLERATED_DEBT (10 * PP_MILLISECOND)
#define LONGEST_SLICE (10 * PP_MILLISECOND)
#define WORTH_A_MOVE PP_MILLISECOND
#define SHORT_STAY (120 * PP_MICROSECOND)
#define TIME_TO_COOL (200 * PP_MILLISECOND)
enum { HOT_PER_MILLE = 10, COLD_PER_MILLE = 6, RESERVE_PER_MILLE = 1 }; /* Of a core. */
enum {
    TASKS_IN_A_SHORT_STAY = 32,
    CROWD = 256,
    LAPS_TO_COOL_WHEN_DONE = 12,
    SLICES_IN_A_PERIOD = 5
};

struct pp_tasks *pp_tasks_open(struct pp_target *target)
{
    struct pp_tasks *tasks = pp_alloc(sizeof *tasks);
    int64_t now = pp_now();
    *tasks = (struct pp_tasks){
        .target = target,
        .hot = {.credit = MAX_CREDIT, .target_cpu = -1},
        .reserve = MAX_RESERVE,
        .cold.target_cpu = -1,
        .lap_start = now,
        .credited_until = now,
        .reader = {.runtime = target->runtime},
    };
    tasks->pages = pp_page_cache_new(target->runtime.heap);
    tasks->reader.runtime.heap = tasks->reader.evidence.memory = &tasks->pages->memory;
    return tasks;
}

static void settle(struct pp_tasks *tasks, struct pp_watched_task *task, bool ended)
{
    struct pp_context *context = tasks->target->context;
    bool folded = tasks->target->gone && pp_ledger_folds_ended_processes(&context->ledger);
    pp_task_account_settle(&context->task_ledger, &task->account,
                           folded ? 0 : tasks->target->process->pid, ended);
}

/* One task has ended at this address since the last look, or begun, or both. A birth is dated from
 * the census before it and a death from the census before that, which evens out. Where looks are
 * rarer than the census, the middle of the gap is the best guess. */
static void change_hands(struct pp_tasks *tasks, struct pp_watched_task *task, const char *name)
{
    struct pp_task_account *account = &task->account;
    int64_t census = tasks->previous_lap_start;
    if (account->name || !account->place.stack) {
        pp_task_account_stay(account, task->vanished ? census : (account->since + census) / 2);
        settle(tasks, task, true);
    }
    account->name = *name ? pp_strdup(name) : NULL;
}

/* Returns whether anything has changed. */
static bool enter(struct pp_tasks *tasks, struct pp_watched_task *task,
                  const struct pp_task_sighting *sighting, int64_t now)
{
    struct pp_task_account *account = &task->account;
    pp_task_account_stay(account, (task->hot ? tasks->hot : tasks->cold).still_until);
    bool replaced =
        sighting->place.stack
            ? *sighting->name && (!account->name || strcmp(account->name, sighting->name) != 0)
            : account->place.stack != 0;
    bool moved = sighting->place.stack != account->place.stack;
    if (replaced)
        change_hands(tasks, task, sighting->name);
    pp_task_account_move(account, sighting->place, now);
    task->digest = sighting->digest;
    task->vanished = false;
    return replaced || moved || !sighting->digest;
}

static void look(struct pp_tasks *tasks, const struct pp_task_lane *lane, uint64_t address,
                 int64_t now)
{
    struct pp_watched_task *task = hmgetp_null(tasks->watched, address);
    if (!task || task->hot != (lane == &tasks->hot))
        return;
    struct pp_task_sighting sighting = pp_task_capture(tasks, task, true, now);
    bool first_in_crowd = !task->hot && !task->account.name && sighting.digest && !task->digest;
    if (enter(tasks, task, &sighting, now) && !first_in_crowd)
        task->changed_at = now;
    if (!sighting.place.stack && !task->listings) {
        settle(tasks, task, true);
        (void)hmdel(tasks->watched, address);
        return;
    }
    /* An address where a finished task is found each time may see many short ones in between. */
    int64_t lap = tasks->lap_start - tasks->previous_lap_start;
    task->hot = now - task->changed_at <
                MAX(TIME_TO_COOL, sighting.place.stack ? 0 : LAPS_TO_COOL_WHEN_DONE * lap);
    if (task->hot)
        arrput(tasks->next_hot, address);
    if (!task->listings)
        pp_task_census_from(tasks, address, task->helpers);
}

static int by_value(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Of a crowd that was there before we came, most will stay where they are. */
static void cool_crowd(struct pp_tasks *tasks)
{
    size_t count = arrlenu(tasks->hot.queue) - CROWD;
    for (size_t i = 0; i < count; i++)
        hmgetp(tasks->watched, tasks->hot.queue[i])->hot = false;
    arrdeln(tasks->hot.queue, 0, count);
    tasks->found_a_crowd = true;
}

static void begin_lap(struct pp_tasks *tasks, struct pp_task_lane *lane, int64_t now)
{
    lane->target_cpu = tasks->target->known_cpu;
    lane->laps++;
    if (lane == &tasks->hot) {
        uint64_t *empty = lane->queue;
        lane->queue = tasks->next_hot;
        tasks->next_hot = empty;
        tasks->previous_lap_start = MAX(tasks->lap_start, lane->still_until);
        tasks->lap_start = now;
        pp_task_census(tasks, now); /* New tasks come first, as most of them are soon gone. */
        if (lane->laps == 1 && arrlen(lane->queue) > CROWD)
            cool_crowd(tasks);
        return;
    }
    for (ptrdiff_t i = 0; i < hmlen(tasks->watched); i++)
        if (!tasks->watched[i].hot)
            arrput(lane->queue, tasks->watched[i].key);
    if (arrlen(lane->queue)) /* Neighbours share their pages. */
        qsort(lane->queue, arrlenu(lane->queue), sizeof *lane->queue, by_value);
}

/* Returns whether we are off the event loop's core. That may want it back at any moment, even if it
 * is asleep now. */
static bool step_aside(struct pp_target *target)
{
    struct pp_guest *guest = &target->context->guest;
    pp_guest_give_back(guest);
    if (target->home == sched_getcpu())
        pp_guest_keep_off(guest, target->home);
    return target->home != sched_getcpu();
}

/* A stall in the middle of a tick must be left for the next tick to enter as unreadable. */
static int64_t time_of_look(const struct pp_tasks *tasks, const struct pp_moment *moment,
                            int64_t now)
{
    int64_t period = tasks->target->context->ledger.period;
    return pp_pace_stalled_within(moment, now, period) ? moment->until : now;
}

static void run_lane(struct pp_tasks *tasks, struct pp_task_lane *lane,
                     const struct pp_moment *moment, int64_t start, int64_t allowed)
{
    int64_t now = pp_now();
    if (!arrlen(lane->queue))
        begin_lap(tasks, lane, now);
    bool aside = arrlen(lane->queue) > TASKS_IN_A_SHORT_STAY && step_aside(tasks->target);
    /* The census does not count: a short task whose look has to wait for the next tick is lost. */
    now = pp_now();
    for (int64_t deadline = now + allowed; arrlen(lane->queue) && now < deadline;) {
        look(tasks, lane, arrpop(lane->queue), time_of_look(tasks, moment, now));
        now = pp_now();
        if (!aside && arrlen(lane->queue) && now - start > SHORT_STAY &&
            !(aside = step_aside(tasks->target)))
            break;
    }
}

/* A lap that began after the target last ran has seen all there is to see. */
static bool rests(struct pp_tasks *tasks, struct pp_task_lane *lane, int64_t now)
{
    bool still = !arrlen(lane->queue) && lane->target_cpu == tasks->target->known_cpu &&
                 pp_target_is_idle(tasks->target);
    if (still)
        lane->still_until = now;
    return still;
}

/* The next tick must not have to wait. */
static int64_t slice(const struct pp_tasks *tasks)
{
    return MIN(tasks->target->context->ledger.period / SLICES_IN_A_PERIOD, LONGEST_SLICE);
}

static void draw_on_reserve(struct pp_tasks *tasks, struct pp_task_lane *lane, int64_t wanted)
{
    int64_t drawn = MAX(MIN(wanted - lane->credit, tasks->reserve), 0);
    lane->credit += drawn;
    tasks->reserve -= drawn;
}

static void earn(struct pp_tasks *tasks, int64_t now)
{
    /* Whoever asks for a higher rate asks for its cost too. */
    int64_t period = MIN(tasks->target->context->ledger.period, DEFAULT_PERIOD);
    int64_t per_mille =
        MIN(now - tasks->credited_until, PP_SECOND) * DEFAULT_PERIOD / period / 1000;
    tasks->credited_until = now;
    tasks->hot.credit = MIN(tasks->hot.credit + HOT_PER_MILLE * per_mille, MAX_CREDIT);
    tasks->cold.credit = MIN(tasks->cold.credit + COLD_PER_MILLE * per_mille, MAX_CREDIT);
    tasks->reserve = MIN(tasks->reserve + RESERVE_PER_MILLE * per_mille, MAX_RESERVE);
    /* A crowd that arrives all at once must not leave the next seconds unsampled. */
    draw_on_reserve(tasks, &tasks->hot, -TOLERATED_DEBT);
    bool first_lap = !tasks->cold.laps || (tasks->cold.laps == 1 && arrlen(tasks->cold.queue));
    if (tasks->found_a_crowd && first_lap)
        draw_on_reserve(tasks, &tasks->cold, MAX(slice(tasks), MAX_CREDIT));
}

static void note_stall(struct pp_tasks *tasks, const struct pp_moment *moment)
{
    struct pp_task_place lost = {
        pp_stack_with_marker(tasks->target->context->ledger.profile, 0, PP_MARKER_UNREADABLE),
        PP_STATE_UNKNOWN};
    for (ptrdiff_t i = 0; i < hmlen(tasks->watched); i++) {
        struct pp_task_account *account = &tasks->watched[i].account;
        struct pp_task_place place = account->place;
        pp_task_account_stay(account, moment->stalled_since);
        pp_task_account_move(account, place.stack ? lost : place, moment->from);
        pp_task_account_move(account, place, moment->from);
    }
    tasks->lap_start = tasks->previous_lap_start = moment->from;
}

static void charge(struct pp_tasks *tasks, struct pp_task_lane *lane, int64_t *own_cpu)
{
    int64_t spent = pp_clock(CLOCK_THREAD_CPUTIME_ID) - *own_cpu;
    *own_cpu += spent;
    lane->credit -= spent;
    tasks->target->context->task_cpu += spent;
}

void pp_tasks_work(struct pp_tasks *tasks, const struct pp_moment *moment)
{
    if (tasks->target->gone || tasks->round == moment->round)
        return;
    tasks->round = moment->round;
    int64_t start = pp_now();
    if (moment->stalled_since)
        note_stall(tasks, moment);
    earn(tasks, start);
    /* A hot lap is finished on debt: the longer it lasts, the more of its tasks are gone. */
    bool hot =
        !rests(tasks, &tasks->hot, start) && (arrlen(tasks->hot.queue) || tasks->hot.credit > 0);
    bool few = hmlen(tasks->watched) - arrlen(tasks->next_hot) <= TASKS_IN_A_SHORT_STAY;
    bool cold = !rests(tasks, &tasks->cold, start) && hmlen(tasks->watched) &&
                tasks->cold.credit > (few ? 0 : WORTH_A_MOVE);
    if (!hot && !cold)
        return;

    pp_page_cache_forget(tasks->pages);
    if (start >= tasks->kinds_expire) {
        hmfree(tasks->reader.kinds);
        tasks->kinds_expire = start + 2 * PP_SECOND;
    }
    int64_t own_cpu = pp_clock(CLOCK_THREAD_CPUTIME_ID);
    if (hot) {
        run_lane(tasks, &tasks->hot, moment, start, 2 * slice(tasks));
        charge(tasks, &tasks->hot, &own_cpu);
    }
    if (cold && !arrlen(tasks->hot.queue)) {
        run_lane(tasks, &tasks->cold, moment, start, MIN(slice(tasks), tasks->cold.credit));
        charge(tasks, &tasks->cold, &own_cpu);
    }
}

void pp_tasks_settle(struct pp_tasks *tasks, int64_t time)
{
    for (ptrdiff_t i = 0; i < hmlen(tasks->watched); i++) {
        pp_task_account_stay(&tasks->watched[i].account, time);
        settle(tasks, &tasks->watched[i], tasks->target->gone);
    }
}

bool pp_tasks_may_go_on(struct pp_tasks *tasks, int64_t start)
{
    bool in_time = pp_now() - start < 10 * PP_SECOND;
    tasks->target->context->quality.too_many_tasks |= !in_time;
    return in_time;
}

/* At those that have never been seen, and at what has happened since the last census. */
static void look_a_last_time(struct pp_tasks *tasks, int64_t time)
{
    const int64_t start = pp_now();
    pp_page_cache_forget(tasks->pages);
    if (!arrlen(tasks->hot.queue))
        begin_lap(tasks, &tasks->hot, time);
    while (arrlen(tasks->hot.queue) && pp_tasks_may_go_on(tasks, start))
        look(tasks, &tasks->hot, arrpop(tasks->hot.queue), time);
    if (!tasks->cold.laps)
        begin_lap(tasks, &tasks->cold, time);
    while (tasks->cold.laps == 1 && arrlen(tasks->cold.queue) && pp_tasks_may_go_on(tasks, start))
        look(tasks, &tasks->cold, arrpop(tasks->cold.queue), time);
}

void pp_tasks_close(struct pp_tasks *tasks, int64_t time)
{
    if (!tasks->target->gone && time)
        look_a_last_time(tasks, time);
    pp_tasks_settle(tasks, time);
    for (ptrdiff_t i = 0; i < hmlen(tasks->watched); i++)
        free(tasks->watched[i].account.name);
    hmfree(tasks->watched);
    PP_EACH (source, tasks->sources)
        pp_task_registry_close(&source->registry, &tasks->changes);
    arrfree(tasks->sources);
    arrfree(tasks->changes.added);
    arrfree(tasks->changes.removed);
    arrfree(tasks->hot.queue);
    arrfree(tasks->cold.queue);
    arrfree(tasks->next_hot);
    free(tasks->pages);
    pp_async_reader_free(&tasks->reader);
    pp_task_reading_free(&tasks->reading);
    pp_frames_free(&tasks->running);
    arrfree(tasks->running_plan);
    free(tasks);
}
