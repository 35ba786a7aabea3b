#include "sampler/scout.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/pattern.h"
#include "native/imports.h"
#include "proc/containers/cgroups.h"
#include "profile/merge.h"
#include "sampler/target.h"

#define CENSUS_INTERVAL (20 * PP_MILLISECOND)
#define QUIET_CENSUS_INTERVAL (250 * PP_MILLISECOND)
#define FASTEST_RETRY PP_MILLISECOND
#define SLOWEST_RETRY (2 * PP_SECOND)
#define SLOWEST_ROOT_POLL (50 * PP_MILLISECOND)
#define ATTACHING_PER_ROUND (5 * PP_MILLISECOND)
#define AGE_OF_THE_EXISTING PP_SECOND

enum {
    AGE_PER_RETRY_DELAY = 8,
    CENSUS_REST_PER_WORK = 200, /* On a host that forks all the time, it takes 0.5% of a core. */
    MAX_COMMAND_LINE = 32768,
    MAX_ANCESTORS = 64,
    FEWEST_DESCRIPTORS = 24,
    MOST_SPARE_DESCRIPTORS = 128,
};

/* Without a PID, any process may come to be wanted. */
static bool watches_all(const struct pp_scout *scout)
{
    return !scout->options.pid;
}

static struct pp_member *add_member(struct pp_scout *scout, pid_t pid, bool wanted, bool newborn)
{
    struct pp_member *member = pp_alloc(sizeof *member);
    *member = (struct pp_member){
        .pid = pid,
        .wanted = wanted,
        .first_seen = pp_now() - (newborn ? 0 : AGE_OF_THE_EXISTING),
        .cpu_at_attempt = -1,
        .cpu_at_start = newborn ? 0 : -1,
    };
    hmput(scout->members, pid, member);
    scout->attempts_due = 0;
    return member;
}

static bool is_wanted(struct pp_scout *scout, pid_t pid)
{
    const struct pp_member *member = hmget(scout->members, pid);
    return member && member->wanted;
}

static bool has_wanted_parent(struct pp_scout *scout, pid_t pid)
{
    struct pp_stat stat;
    return scout->options.subprocesses && pp_census_stat(&scout->census, pid, &stat) &&
           is_wanted(scout, stat.parent);
}

static void take_census(struct pp_scout *scout, int64_t now, bool first)
{
    const pid_t self = getpid();
    PP_AUTO(pp_drop_array) pid_t *news = pp_census_news(&scout->census, now);
    int64_t cpu = news && !first ? pp_clock(CLOCK_THREAD_CPUTIME_ID) : 0;
    /* Most of a host's processes are the kernel's own, which have no session. */
    bool has_session = first && !watches_all(scout) && getsid(scout->options.pid) > 0;
    /* Once ids have wrapped around, a child can come before its parent. */
    for (bool again = true; again;) {
        again = false;
        pid_t lowest_stranger = 0;
        PP_EACH (pid, news) {
            pp_guest_mind_the_time(&scout->context->guest);
            if (*pid == self || hmget(scout->members, *pid) || (has_session && !getsid(*pid)))
                continue;
            if (watches_all(scout) || has_wanted_parent(scout, *pid)) {
                add_member(scout, *pid, !watches_all(scout), !first);
                again |= first && lowest_stranger;
            } else if (!lowest_stranger) {
                lowest_stranger = *pid;
            }
        }
    }
    scout->family_ran = false;
    int64_t rest = cpu ? CENSUS_REST_PER_WORK * (pp_clock(CLOCK_THREAD_CPUTIME_ID) - cpu) : 0;
    scout->census_due = now + MIN(MAX(rest, CENSUS_INTERVAL), SLOWEST_RETRY);
}

static bool matches(struct pp_scout *scout, pid_t pid)
{
    if (!scout->options.match)
        return true;
    PP_EACH (own, scout->own_line)
        if (*own == pid)
            return false;
    PP_AUTO(pp_drop_memory) char *line = pp_realloc(NULL, MAX_COMMAND_LINE);
    return (pp_census_command_line(&scout->census, pid, line, MAX_COMMAND_LINE) &&
            !regexec(&scout->pattern, line, 0, NULL, 0)) ||
           has_wanted_parent(scout, pid);
}

static bool is_alive(const struct pp_scout *scout, pid_t pid)
{
    struct pp_stat stat;
    return pp_census_stat(&scout->census, pid, &stat) && (stat.state != 'Z' || stat.threads > 1);
}

static void note_refusal(struct pp_scout *scout, const struct pp_error *error)
{
    static const int RANKS[] = {
        [PP_ERROR_GONE] = 1,   [PP_ERROR_NOT_PYTHON] = 2, [PP_ERROR_INPUT] = 3,
        [PP_ERROR_SYSTEM] = 3, [PP_ERROR_DENIED] = 4,     [PP_ERROR_UNSUPPORTED] = 5};
    if (RANKS[error->kind] <= RANKS[scout->refusal.kind])
        return;
    scout->refusal = *error;
    struct pp_quality *quality = &scout->context->quality;
    if (RANKS[error->kind] > RANKS[PP_ERROR_NOT_PYTHON])
        snprintf(quality->left_out, sizeof quality->left_out, "%s", error->message);
}

/* Targets must leave some for writing and sending profiles. The kernel hands out the lowest free
 * descriptor, so its number tells how many are in use. */
static bool has_descriptors(struct pp_scout *scout)
{
    struct rlimit limit;
    PP_AUTO(pp_drop_fd) int lowest = fcntl(scout->census.proc, F_DUPFD_CLOEXEC, 0);
    if (!arrlen(scout->attached) || getrlimit(RLIMIT_NOFILE, &limit) ||
        (rlim_t)lowest < limit.rlim_cur - MIN(limit.rlim_cur / 4, MOST_SPARE_DESCRIPTORS))
        return true;
    struct pp_error error;
    pp_fail(&error, PP_ERROR_DENIED,
            "pyprof may open too few files for more than %td processes; raise `ulimit -n`",
            arrlen(scout->attached));
    note_refusal(scout, &error);
    return false;
}

/* Returns whether the process still exists. */
static bool try_to_attach(struct pp_scout *scout, struct pp_member *member, int64_t now)
{
    int64_t slowest = member->pid == scout->options.pid ? SLOWEST_ROOT_POLL : SLOWEST_RETRY;
    int64_t delay = MAX((now - member->first_seen) / AGE_PER_RETRY_DELAY, FASTEST_RETRY);
    member->attempt_due = now + MIN(delay, slowest);
    int64_t cpu = pp_process_cpu(member->pid);
    if (cpu < 0)
        return false;
    /* A running process's clock moves only at scheduler ticks, which a young one may not have met.
     */
    if (cpu == member->cpu_at_attempt && delay > 2 * FASTEST_RETRY)
        return true;
    member->cpu_at_attempt = cpu;
    struct pp_stat stat;
    if (!pp_census_stat(&scout->census, member->pid, &stat))
        return false;
    if (member->started && member->started != stat.started) {
        if (!watches_all(scout) && !has_wanted_parent(scout, member->pid))
            return false;
        member->wanted = !watches_all(scout);
        member->cpu_at_start = 0;
    }
    member->started = stat.started;
    member->wanted = member->wanted || matches(scout, member->pid);
    if (!member->wanted)
        return true;

    scout->family_ran = true;
    if (!has_descriptors(scout)) {
        member->cpu_at_attempt = -1;
        return is_alive(scout, member->pid);
    }
    struct pp_error error;
    pp_guest_give_back(&scout->context->guest);
    const struct pp_member *parent = hmget(scout->members, stat.parent);
    member->target = pp_target_open(scout->context, member->pid, parent ? parent->target : NULL,
                                    member->cpu_at_start, &error);
    if (!member->target) {
        note_refusal(scout, &error);
        return is_alive(scout, member->pid);
    }
    if (scout->options.cgroups)
        pp_cgroups_enter(scout->options.cgroups, member->target->process);
    member->pace = pp_pace_start(pp_now());
    arrput(scout->attached, member);
    return true;
}

static void make_attempts(struct pp_scout *scout, int64_t now, int64_t time_limit)
{
    scout->attempts_due = INT64_MAX;
    PP_AUTO(pp_drop_array) pid_t *ended = NULL;
    for (ptrdiff_t i = 0; i < hmlen(scout->members); i++) {
        struct pp_member *member = scout->members[i].value;
        if (!member->target && now >= member->attempt_due && pp_now() - now < time_limit &&
            !try_to_attach(scout, member, now))
            arrput(ended, member->pid);
        else if (!member->target)
            scout->attempts_due = MIN(scout->attempts_due, member->attempt_due);
    }
    PP_EACH (pid, ended) {
        free(hmget(scout->members, *pid));
        (void)hmdel(scout->members, *pid);
    }
}

int64_t pp_scout_work(struct pp_scout *scout, int64_t now)
{
    int64_t census_due = INT64_MAX;
    if (watches_all(scout) || scout->options.subprocesses) {
        /* Only a process that runs can fork. */
        if (now >= scout->census_due + (scout->family_ran ? 0 : QUIET_CENSUS_INTERVAL))
            take_census(scout, now, false);
        census_due = scout->census_due + (scout->family_ran ? 0 : QUIET_CENSUS_INTERVAL);
    }
    if (now >= scout->attempts_due)
        make_attempts(scout, now, ATTACHING_PER_ROUND);
    return MIN(census_due, scout->attempts_due);
}

static bool compile_pattern(struct pp_scout *scout, struct pp_error *error)
{
    if (!pp_pattern_compile(&scout->pattern, scout->options.match, error)) {
        scout->options.match = NULL;
        return false;
    }
    struct pp_stat stat = {.parent = getpid()};
    while (arrlen(scout->own_line) < MAX_ANCESTORS &&
           pp_census_stat(&scout->census, stat.parent, &stat) && stat.parent)
        arrput(scout->own_line, stat.parent);
    return true;
}

bool pp_scout_start(struct pp_scout *scout, struct pp_context *context,
                    const struct pp_sampler_options *options, struct pp_error *error)
{
    *scout = (struct pp_scout){.context = context, .options = *options};
    pp_census_open(&scout->census);
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur < FEWEST_DESCRIPTORS)
        return pp_fail(error, PP_ERROR_SYSTEM,
                       "only %d files may be open, and %d are needed; raise `ulimit -n`",
                       (int)limit.rlim_cur, FEWEST_DESCRIPTORS);
    if (options->match && !compile_pattern(scout, error))
        return false;
    if (options->stops.native && !pp_imports_load(error))
        return false;
    if (options->pid && !options->launched) {
        /* For its error, and to turn a thread's id into its process's. */
        struct pp_process *root = pp_process_open(options->pid, error);
        if (!root && (error->kind != PP_ERROR_DENIED || !options->subprocesses))
            return false;
        if (root) {
            scout->options.pid = root->pid;
            pp_process_close(root);
            pp_fail(error, PP_ERROR_GONE, "process %d has exited", options->pid);
        }
        note_refusal(scout, error); /* Unless an attempt finds a more telling reason. */
    }
    if (options->pid)
        add_member(scout, scout->options.pid, true, options->launched);
    if (watches_all(scout) || options->subprocesses)
        take_census(scout, pp_now(), true);
    context->readings_hold_from = context->ledger.window_start;
    make_attempts(scout, pp_now(), INT64_MAX);
    context->readings_hold_from = 0;
    enum pp_error_kind kind = scout->refusal.kind;
    bool refused = kind == PP_ERROR_DENIED || kind == PP_ERROR_UNSUPPORTED;
    if (arrlen(scout->attached) || options->launched ||
        (options->waits && (watches_all(scout) || !refused)))
        return true;
    if (options->match && !refused)
        return pp_fail(error, PP_ERROR_NOT_PYTHON,
                       "no Python process has a command line that matches '%s'; "
                       "`pyprof ps` lists those in reach",
                       options->match);
    *error = scout->refusal;
    return false;
}

void pp_scout_detach(struct pp_scout *scout, struct pp_member *member, int64_t time)
{
    member->cpu_at_start = pp_target_close(member->target, time);
    member->target = NULL;
    if (scout->options.cgroups)
        pp_cgroups_leave(scout->options.cgroups, member->pid);
    member->first_seen = member->attempt_due = scout->attempts_due = time;
    member->cpu_at_attempt = -1;
    PP_REMOVE(scout->attached, member);
}

void pp_scout_renew(struct pp_scout *scout)
{
    struct pp_context *context = scout->context;
    const struct pp_quality before = context->quality;
    pp_guest_give_back(&context->guest);
    context->readings_hold_from = pp_now();
    PP_AUTO(pp_drop_array) struct pp_member **closed = NULL;
    while (arrlen(scout->attached)) {
        arrput(closed, arrlast(scout->attached));
        pp_scout_detach(scout, arrlast(closed), context->readings_hold_from);
    }
    PP_AUTO(pp_profile_drop) struct pp_profile *old = context->ledger.profile;
    pp_task_ledger_take(&context->task_ledger, old, old);
    struct pp_profile *fresh = pp_profile_new_recording(old->period, context->with_tasks);
    pp_profile_merge(fresh, old);
    fresh->program = pp_profile_string(fresh, pp_profile_text(old, old->program));
    context->ledger.profile = fresh;
    PP_EACH (member, closed)
        try_to_attach(scout, *member, pp_now());
    context->readings_hold_from = 0;
    context->quality.processes = before.processes;
    context->quality.threads = before.threads;
}

bool pp_scout_has_nothing_left(struct pp_scout *scout)
{
    if (!watches_all(scout))
        return !hmget(scout->members, scout->options.pid);
    if (scout->options.waits || arrlen(scout->attached))
        return false;
    for (ptrdiff_t i = 0; i < hmlen(scout->members); i++)
        if (scout->members[i].value->wanted)
            return false;
    return true;
}

void pp_scout_finish(struct pp_scout *scout, int64_t time)
{
    while (arrlen(scout->attached))
        pp_scout_detach(scout, arrlast(scout->attached), time);
    for (ptrdiff_t i = 0; i < hmlen(scout->members); i++)
        free(scout->members[i].value);
    hmfree(scout->members);
    arrfree(scout->attached);
    arrfree(scout->own_line);
    if (scout->options.match)
        regfree(&scout->pattern);
    pp_census_close(&scout->census);
}
