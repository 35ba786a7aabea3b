/* Preloaded into pyprof alone: once the file STOP exists, it stops when it next reads its own CPU
 * time. With --tasks that is in the middle of a tick, just before the looks at the tasks. */
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (clock_id == CLOCK_THREAD_CPUTIME_ID && !unlink("STOP"))
        raise(SIGSTOP);
    return (int)syscall(SYS_clock_gettime, clock_id, tp);
}
