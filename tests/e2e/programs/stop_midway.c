/* Preloaded into pyprof alone, to stop it in the middle of a tick. Once the file STOP_AT_TARGET
 * exists, it stops when it next reads a target's CPU time. With STOP_AT_SELF it is its own, which
 * with --tasks it reads just before the looks at the tasks. */
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if ((clock_id == CLOCK_THREAD_CPUTIME_ID && !unlink("STOP_AT_SELF")) ||
        (clock_id < 0 && !unlink("STOP_AT_TARGET")))
        raise(SIGSTOP);
    return (int)syscall(SYS_clock_gettime, clock_id, tp);
}
