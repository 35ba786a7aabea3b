/* Preloaded into pyprof alone: its wall clock goes back a day once the file STEP exists. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int status = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (!status && clock_id == CLOCK_REALTIME && !access("STEP", F_OK))
        tp->tv_sec -= 86400;
    return status;
}
