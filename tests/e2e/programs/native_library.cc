// Native code with known callers. Nothing here may be inlined or become a tail call.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define EXPORTED extern "C" FRAME

static volatile long sink;

static FRAME void hidden_spin(long count)
{
    for (long i = 0; i < count; i++)
        sink = sink + i;
}

namespace shapes {
template <typename T> struct Grid {
    static FRAME void fill(T count)
    {
        hidden_spin(count);
    }
};
} // namespace shapes

EXPORTED void work(long count)
{
    shapes::Grid<long>::fill(count);
}

EXPORTED void nap(void)
{
    volatile char locals[300];
    locals[0] = 1;
    sink = locals[0];
    pause();
}

EXPORTED void call_back(void (*callback)(void))
{
    callback();
}

static FRAME void *worker_main(void *)
{
    for (;;)
        work(1000000);
}

EXPORTED void start_worker(void)
{
    pthread_t thread;
    pthread_create(&thread, nullptr, worker_main, nullptr);
}

static FRAME void on_signal(int)
{
    for (;;)
        work(1000000);
}

EXPORTED void work_in_handler(void)
{
    signal(SIGUSR2, on_signal);
    raise(SIGUSR2);
}

// As an extension that does not retry would see it. Returns whether the wait failed with EINTR.
EXPORTED int work_and_wait(int epoll, long count, long wait_ns)
{
    struct epoll_event event;
    work(count);
    struct timespec timeout = {0, wait_ns};
    return epoll_pwait2(epoll, &event, 1, &timeout, nullptr) < 0 && errno == EINTR;
}

// Spins for a while, and notes each time that it lost more than a microsecond. Returns how often.
EXPORTED int find_gaps(long duration_ns, long *gaps_ns, int capacity)
{
    int count = 0;
    for (long start = 0, last = 0; last - start < duration_ns;) {
        struct timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        long now = time.tv_sec * 1000000000 + time.tv_nsec;
        if (!start)
            start = now;
        else if (now - last > 1000 && count < capacity)
            gaps_ns[count++] = now - last;
        last = now;
    }
    return count;
}

static long signals_taken;

static void count_signal(int)
{
    __atomic_add_fetch(&signals_taken, 1, __ATOMIC_RELAXED);
}

EXPORTED long count_signals(int number)
{
    signal(number, count_signal);
    return __atomic_load_n(&signals_taken, __ATOMIC_RELAXED);
}
