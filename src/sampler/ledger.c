#include "sampler/ledger.h"

#include <math.h>
#include <sys/param.h>

#include "base/containers.h"

enum {
    /* A thread that used this many periods of CPU time has been seen enough to speak for itself. */
    PERIODS_TO_STAND_ALONE = 8,
    MAX_ENDED_LABELS = 1000,
};

const char *pp_state_name(enum pp_state state)
{
    static const char *const NAMES[] = {"running", "runnable", "gil", "blocked", "unknown"};
    return NAMES[state];
}

static void close_row(struct pp_thread_account *account, int64_t time)
{
    struct pp_row *current = &account->current;
    current->wall = MAX(time - account->since, 0);
    account->since += current->wall;
    if (current->key.stack && (current->wall || current->seen_on_core)) {
        struct pp_row *row = hmgetp_null(account->rows, current->key);
        if (row) {
            row->wall += current->wall;
            row->seen_on_core += current->seen_on_core;
        } else {
            hmputs(account->rows, *current);
        }
    }
    current->seen_on_core = 0;
}

static void open_row(const struct pp_ledger *ledger, struct pp_thread_account *account,
                     int64_t time, struct pp_row_key key)
{
    close_row(account, time);
    key.start = ledger->timeline ? account->since : 0;
    account->current.key = key;
}

void pp_account_move(const struct pp_ledger *ledger, struct pp_thread_account *account,
                     int64_t time, pp_id stack, enum pp_state state)
{
    if (stack == account->current.key.stack && state == account->current.key.state)
        return;
    if (!account->current.key.stack)
        account->since = MAX(time, ledger->window_start);
    open_row(ledger, account, time, (struct pp_row_key){.stack = stack, .state = state});
}

void pp_account_hold(const struct pp_ledger *ledger, struct pp_thread_account *account,
                     int64_t time, enum pp_gil_hold gil)
{
    struct pp_row_key key = account->current.key;
    if (key.gil != gil) {
        key.gil = gil;
        account->current.seen_on_core -= account->last_sighting;
        open_row(ledger, account, time, key);
        account->current.seen_on_core = account->last_sighting;
    }
    account->last_sighting = 0;
}

bool pp_ledger_folds_ended_processes(const struct pp_ledger *ledger)
{
    return ledger->ended_processes >= MAX_ENDED_LABELS;
}

static pp_id process_labels(const struct pp_ledger *ledger,
                            const struct pp_process_account *process, enum pp_settlement settlement)
{
    bool folded = settlement != PP_THREAD_LIVES && pp_ledger_folds_ended_processes(ledger);
    return folded ? 0 : pp_profile_number_label(ledger->profile, 0, "pid", process->pid);
}

static void add_cpu(struct pp_profile *profile, struct pp_sample sample, int64_t cpu)
{
    if (cpu > 0)
        pp_profile_add(profile, sample, (int64_t[PP_MAX_VALUES]){[PP_VALUE_CPU] = cpu});
}

static void add_unplaced_cpu(struct pp_profile *profile, const char *marker, pp_id labels,
                             int64_t cpu)
{
    if (cpu <= 0)
        return;
    struct pp_sample sample = {
        pp_profile_stack(profile, 0, pp_profile_marker(profile, marker)),
        pp_profile_text_label(profile, labels, "state", pp_state_name(PP_STATE_RUNNING))};
    add_cpu(profile, sample, cpu);
}

/* Takes a `part` of `*whole` out of `*amount`, so that the shares add up exactly. */
static int64_t take_share(int64_t *amount, int64_t part, int64_t *whole)
{
    int64_t share = part ? (int64_t)((__int128)*amount * part / *whole) : 0;
    *amount -= share;
    *whole -= part;
    return share;
}

void pp_account_settle_thread(struct pp_ledger *ledger, struct pp_process_account *process,
                              struct pp_thread_account *account, int64_t time, pid_t tid,
                              const char *name, enum pp_settlement settlement)
{
    struct pp_profile *profile = ledger->profile;
    close_row(account, time);
    account->last_sighting = 0;
    if (ledger->timeline)
        account->current.key.start = account->since;

    pp_id labels = process_labels(ledger, process, settlement);
    if (settlement != PP_THREAD_LIVES && ++ledger->ended_threads > MAX_ENDED_LABELS)
        name = "[ended threads]";
    else
        labels = pp_profile_number_label(profile, labels, "tid", tid);
    labels = pp_profile_text_label(profile, labels, "thread", name);

    bool stands_alone = account->cpu >= PERIODS_TO_STAND_ALONE * ledger->period;
    int64_t cpu = stands_alone ? account->cpu : 0, seen = 0;
    process->settled_cpu += cpu + account->stalled_cpu;
    for (ptrdiff_t i = 0; i < hmlen(account->rows); i++)
        seen += account->rows[i].seen_on_core;
    for (ptrdiff_t i = 0; i < hmlen(account->rows); i++) {
        const struct pp_row *row = &account->rows[i];
        struct pp_sample sample = {
            row->key.stack,
            pp_profile_text_label(profile, labels, "state", pp_state_name(row->key.state))};
        if (row->key.gil)
            sample.labels = pp_profile_text_label(
                profile, sample.labels, "gil", row->key.gil == PP_GIL_HELD ? "held" : "contended");
        if (ledger->timeline)
            sample.labels = pp_profile_number_label(profile, sample.labels, "start_ns",
                                                    row->key.start - ledger->window_start);
        int64_t values[PP_MAX_VALUES] = {
            [PP_VALUE_SAMPLES] = (row->wall + ledger->period / 2) / ledger->period,
            [PP_VALUE_CPU] = take_share(&cpu, row->seen_on_core, &seen),
            [PP_VALUE_WALL] = row->wall,
        };
        pp_profile_add(profile, sample, values);
        if (!stands_alone && row->seen_on_core) {
            int64_t pooled = hmget(process->pool, sample) + row->seen_on_core;
            hmput(process->pool, sample, pooled);
        }
    }
    add_unplaced_cpu(profile, PP_MARKER_UNSAMPLED, labels, cpu);
    add_unplaced_cpu(profile, PP_MARKER_UNREADABLE, labels, account->stalled_cpu);
    account->cpu = account->stalled_cpu = 0;
    hmfree(account->rows);
}

void pp_account_settle_process(struct pp_ledger *ledger, struct pp_process_account *process,
                               int64_t total_cpu, enum pp_settlement settlement)
{
    int64_t left = MAX(total_cpu - process->settled_cpu, 0), seen = 0;
    process->settled_cpu += left;
    for (ptrdiff_t i = 0; i < hmlen(process->pool); i++)
        seen += process->pool[i].value;

    /* Sightings are a Poisson count of the CPU time behind them. What lies beyond any likely
     * value of that was spent where we did not look. */
    double sightings = (double)seen / (double)ledger->period;
    double likely = (1.1 * sightings + 4 * sqrt(sightings) + 4) * (double)ledger->period;
    int64_t placed = seen ? MIN(MAX(left - process->cpu_before_attach, 0), (int64_t)likely) : 0;
    process->cpu_before_attach = 0;
    add_unplaced_cpu(ledger->profile, PP_MARKER_UNSAMPLED,
                     process_labels(ledger, process, settlement), left - placed);
    for (ptrdiff_t i = 0; i < hmlen(process->pool); i++)
        add_cpu(ledger->profile, process->pool[i].key,
                take_share(&placed, process->pool[i].value, &seen));
    hmfree(process->pool);
    ledger->ended_processes += settlement == PP_PROCESS_ENDED;
}
