/* All times are signed nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define PP_MICROSECOND INT64_C(1000)
#define PP_MILLISECOND INT64_C(1000000)
#define PP_SECOND INT64_C(1000000000)

/* -1 if the clock is that of a process that is gone. */
static inline int64_t pp_clock(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) ? -1 : time.tv_sec * PP_SECOND + time.tv_nsec;
}

static inline int64_t pp_now(void)
{
    return pp_clock(CLOCK_MONOTONIC);
}

static inline struct timespec pp_timespec(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / PP_SECOND, nanoseconds % PP_SECOND};
}

/* The timeout for poll that lasts until a time of pp_now. */
static inline int pp_milliseconds_until(int64_t deadline)
{
    int64_t now = pp_now(), left = deadline > now ? (deadline - now - 1) / PP_MILLISECOND + 1 : 0;
    return left < INT32_MAX ? (int)left : INT32_MAX;
}
