/* Usage: bare_timer RATE
 * Wakes RATE times a second and does nothing else: no sampler can cost less. */
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"

int main(int argc, char **argv)
{
    long rate = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (rate <= 0)
        return 2;
    for (int64_t next = pp_now();; next += PP_SECOND / rate) {
        struct timespec deadline = pp_timespec(next);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
    }
}
