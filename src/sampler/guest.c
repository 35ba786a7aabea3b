#include "sampler/guest.h"

#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"

#define SLICE (100 * PP_MICROSECOND) /* The shortest that the kernel grants. */
#define MAX_STAY (190 * PP_MICROSECOND)
#define SLOW_MOVE (30 * PP_MILLISECOND)
#define TRAPPED (200 * PP_MILLISECOND)
#define MAX_AVOIDANCE (5 * PP_SECOND)
#define TOLERATED_LATE_SHARE 0.05

enum { RESET_ON_FORK = 1 };

/* The kernel's struct sched_attr, which glibc declares only from 2.41. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

void pp_guest_init(struct pp_guest *guest)
{
    *guest = (struct pp_guest){
        .pinned_to = PP_NO_CORE, .keeping_off = PP_NO_CORE, .crowded_out_for = 4 * PP_SECOND};
    sched_getaffinity(0, sizeof guest->allowed, &guest->allowed);
    /* With slack, our timer would fire together with the target's own. */
    prctl(PR_SET_TIMERSLACK, 1);

    /* A short slice lets a wake-up preempt at once. Kernels before 6.12 ignore it. */
    struct scheduling scheduling = {.size = sizeof scheduling};
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0) ||
        scheduling.policy != SCHED_OTHER)
        return;
    scheduling.runtime = SLICE;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
    /* Whoever made pyprof nice wants it to wait its turn. */
    guest->may_try_real_time = scheduling.nice <= 0;
}

void pp_guest_free(struct pp_guest *guest)
{
    hmfree(guest->avoided_until);
}

static void avoid(struct pp_guest *guest, int core, int64_t lost)
{
    int64_t until = pp_now() + MIN(10 * lost, MAX_AVOIDANCE);
    hmput(guest->avoided_until, core, until);
}

static bool is_open(struct pp_guest *guest, int core)
{
    return core >= 0 && core < CPU_SETSIZE && CPU_ISSET(core, &guest->allowed) &&
           (!guest->avoided_until || pp_now() >= hmget(guest->avoided_until, core));
}

bool pp_guest_may_visit(struct pp_guest *guest, int core, pid_t tid)
{
    if (!is_open(guest, core))
        return false;
    /* Behind a real-time thread we would never get the core, not even to leave it. */
    int policy = sched_getscheduler(tid) & ~SCHED_RESET_ON_FORK;
    if (policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE)
        avoid(guest, core, TRAPPED / 4);
    return policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE;
}

static bool become_real_time(struct pp_guest *guest)
{
    struct scheduling lowest = {
        .size = sizeof lowest, .policy = SCHED_FIFO, .flags = RESET_ON_FORK, .priority = 1};
    bool may_try = guest->may_try_real_time;
    guest->may_try_real_time = false;
    guest->real_time |= may_try && !syscall(SYS_sched_setattr, 0, &lowest, 0);
    return may_try && guest->real_time;
}

bool pp_guest_visit(struct pp_guest *guest, int core)
{
    if (!is_open(guest, core))
        return false;
    if (core == guest->pinned_to && sched_getcpu() == core)
        return true;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    int64_t start = pp_now();
    if (sched_setaffinity(0, sizeof only, &only)) {
        avoid(guest, core, MAX_AVOIDANCE);
        return false;
    }
    guest->pinned_to = core;
    guest->keeping_off = PP_NO_CORE;
    guest->arrived = pp_now();
    guest->borrowing = true;
    /* Staying away loses the stacks that move there, so go before the queue if that is allowed. */
    int64_t waited = guest->arrived - start;
    if (waited > TRAPPED || (waited > SLOW_MOVE && !guest->real_time && !become_real_time(guest)))
        avoid(guest, core, waited);
    return true;
}

void pp_guest_keep_off(struct pp_guest *guest, int core)
{
    guest->borrowing = false;
    if (core == guest->keeping_off || core < 0 || core >= CPU_SETSIZE)
        return;
    cpu_set_t others = guest->allowed;
    CPU_CLR(core, &others);
    for (ptrdiff_t i = 0; i < hmlen(guest->avoided_until); i++)
        if (!is_open(guest, guest->avoided_until[i].key))
            CPU_CLR((unsigned)guest->avoided_until[i].key, &others);
    if (CPU_COUNT(&others) && !sched_setaffinity(0, sizeof others, &others)) {
        guest->pinned_to = PP_NO_CORE;
        guest->keeping_off = core;
        guest->arrived = pp_now();
    }
}

void pp_guest_note_crowd(struct pp_guest *guest, int core)
{
    if (guest->real_time || become_real_time(guest))
        return;
    avoid(guest, core, MAX_AVOIDANCE);
    pp_guest_keep_off(guest, core);
}

static bool note_lateness(struct pp_guest *guest, int64_t lateness)
{
    bool late = lateness > PP_LATE;
    guest->late_share += (late - guest->late_share) / 64;
    if (guest->late_share > TOLERATED_LATE_SHARE &&
        !pp_guest_is_crowded_out(guest, guest->arrived)) {
        guest->late_share = TOLERATED_LATE_SHARE / 2;
        if (!become_real_time(guest)) {
            guest->crowded_out_until = guest->arrived + guest->crowded_out_for;
            guest->crowded_out_for = MIN(4 * guest->crowded_out_for, 300 * PP_SECOND);
        }
    }
    return late;
}

bool pp_guest_woke(struct pp_guest *guest, int64_t deadline, int64_t now, bool on_target_core)
{
    guest->arrived = now;
    guest->borrowing = false;
    if (now - deadline > TRAPPED && guest->pinned_to != PP_NO_CORE) {
        avoid(guest, guest->pinned_to, TRAPPED / 4);
        pp_guest_keep_off(guest, guest->pinned_to);
    }
    return on_target_core && note_lateness(guest, now - deadline);
}

bool pp_guest_arrived(struct pp_guest *guest, int64_t start)
{
    return note_lateness(guest, guest->arrived - start);
}

bool pp_guest_is_crowded_out(const struct pp_guest *guest, int64_t now)
{
    return now < guest->crowded_out_until;
}

void pp_guest_give_back(struct pp_guest *guest)
{
    if (guest->borrowing)
        pp_guest_keep_off(guest, sched_getcpu());
}

void pp_guest_mind_the_time(struct pp_guest *guest)
{
    if (guest->borrowing && pp_now() - guest->arrived > MAX_STAY)
        pp_guest_give_back(guest);
}
