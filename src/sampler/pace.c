#include "sampler/pace.h"

#include <sys/param.h>

#include "base/clock.h"

#define DEFAULT_PERIOD (10 * PP_MILLISECOND)
#define SHORTEST_STALL (100 * PP_MILLISECOND)
/* Pays for reading the code of a program for the first time. */
#define MAX_CREDIT (40 * PP_MILLISECOND)

/* Work that starts between two polls is seen late, so polls thin out only as far as they must:
 * slowly for a few idle targets, and to IDLE_POLLS_A_SECOND in all for many. */
#define SLOWEST_POLL_OF_FEW (50 * PP_MILLISECOND)
#define SLOWEST_POLL (500 * PP_MILLISECOND)
enum { IDLE_TIME_PER_POLL_DELAY = 100, IDLE_POLLS_A_SECOND = 250, COST_LIMIT_PERCENT = 2 };

struct pp_pace pp_pace_start(int64_t now)
{
    return (struct pp_pace){.due = now, .covered_until = now, .stride = 1, .credit = MAX_CREDIT};
}

bool pp_pace_is_stall(int64_t lateness, int64_t period)
{
    return lateness > MAX(SHORTEST_STALL, 2 * period);
}

bool pp_pace_stalled_within(const struct pp_moment *moment, int64_t now, int64_t period)
{
    return pp_pace_is_stall(now - moment->until, period);
}

struct pp_moment pp_pace_moment(const struct pp_pace *pace, int64_t start, int64_t period)
{
    struct pp_moment moment = {.from = start, .until = start + pace->stride * period};
    if (pp_pace_is_stall(start - pace->due, period))
        moment.stalled_since = pace->covered_until;
    else /* Whatever changed in a gap between looks did so halfway, on average. */
        moment.from = (start + pace->covered_until) / 2;
    moment.weight = moment.until - moment.from;
    return moment;
}

void pp_pace_looked(struct pp_pace *pace, const struct pp_moment *moment, int64_t period, bool idle,
                    int idle_load)
{
    pace->looks++;
    pace->due = pace->covered_until = moment->until;
    if (!idle) {
        pace->idle_since = 0;
        return;
    }
    if (!pace->idle_since)
        pace->idle_since = moment->now;
    int64_t by_age =
        MIN((moment->now - pace->idle_since) / IDLE_TIME_PER_POLL_DELAY, SLOWEST_POLL_OF_FEW);
    int64_t by_load = MIN(idle_load * PP_SECOND / IDLE_POLLS_A_SECOND, SLOWEST_POLL);
    pace->due += MAX(MAX(by_age, by_load) / period - 1, 0) * period;
}

void pp_pace_review(struct pp_pace *pace, int64_t cpu, int64_t elapsed, int64_t period)
{
    /* Whoever asks for a higher rate asks for its cost too. */
    int64_t allowance = MAX(period, DEFAULT_PERIOD) * COST_LIMIT_PERCENT / 100;
    pace->credit = MIN(pace->credit + elapsed / period * allowance - cpu, MAX_CREDIT);
    if (pace->looks && (pace->credit < 0 || pace->stride > 1)) {
        pace->stride = (int)MIN(cpu / pace->looks / allowance + 1, MAX(PP_SECOND / period, 1));
        pace->credit = MAX(pace->credit, 0);
    }
    pace->spent = 0;
    pace->looks = 0;
}
