#include "proc/stop.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "proc/procfs.h"

#define WATCHDOG_SIGNAL SIGRTMIN
#define LAST_PATIENCE PP_SECOND

/* Tracees match any kind of child, and __WCLONE leaves out a command that we launched. A stop stays
 * uncollected, because the kernel then still delivers its signal should pyprof die. */
enum { TRACEES = __WCLONE | __WNOTHREAD, PEEK = TRACEES | WNOWAIT };

static void interrupt_wait(int signal)
{
    (void)signal;
}

void pp_stopper_init(struct pp_stopper *stopper)
{
    *stopper = (struct pp_stopper){0};
    /* Otherwise each stop would wake the thread that waits for SIGCHLD. */
    struct sigaction on_child;
    sigaction(SIGCHLD, NULL, &on_child);
    on_child.sa_flags |= SA_NOCLDSTOP;
    sigaction(SIGCHLD, &on_child, NULL);

    sigaction(WATCHDOG_SIGNAL, &(struct sigaction){.sa_handler = interrupt_wait}, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WATCHDOG_SIGNAL};
    event._sigev_un._tid = gettid();
    stopper->has_watchdog = !timer_create(CLOCK_MONOTONIC, &event, &stopper->watchdog);

    pthread_sigmask(SIG_BLOCK, NULL, &stopper->signal_mask);
    sigdelset(&stopper->signal_mask, WATCHDOG_SIGNAL);
    pthread_sigmask(SIG_SETMASK, &stopper->signal_mask, NULL);
}

static void put_off_suspension(const struct pp_stopper *stopper, bool put_off)
{
    sigset_t mask = stopper->signal_mask;
    if (put_off)
        sigaddset(&mask, SIGTSTP);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* It repeats, in case it first fires before the wait has begun. 0 turns it off. */
static void set_watchdog(const struct pp_stopper *stopper, int64_t deadline)
{
    struct itimerspec times = {pp_timespec(PP_MILLISECOND), pp_timespec(deadline)};
    if (stopper->has_watchdog)
        timer_settime(stopper->watchdog, TIMER_ABSTIME, &times, NULL);
}

/* A tracee that dies stays a zombie, which its parent cannot see, until its tracer collects it. */
static void collect_the_dead(struct pp_stopper *stopper)
{
    for (ptrdiff_t i = arrlen(stopper->held); i--;) {
        struct pp_held_thread held = stopper->held[i];
        siginfo_t event = {0};
        if (!waitid(P_PID, held.tid, &event, WEXITED | WNOHANG | PEEK)) {
            if (!event.si_pid || event.si_code == CLD_TRAPPED)
                continue;
            if (!held.is_our_command)
                waitid(P_PID, held.tid, &event, WEXITED | WNOHANG | TRACEES);
        }
        arrdelswap(stopper->held, i);
    }
}

/* Fails if the thread was killed meanwhile. The kernel itself resumes a group stop. */
static bool detach(struct pp_stopper *stopper, pid_t tid, int signal)
{
    if (ptrace(PTRACE_DETACH, tid, 0L, (long)signal))
        return false;
    for (ptrdiff_t i = arrlen(stopper->held); i--;)
        if (stopper->held[i].tid == tid)
            arrdelswap(stopper->held, i);
    return true;
}

/* Lets every other tracee go as it stops. Returns whether `wanted` has stopped. */
static bool await_stop(struct pp_stopper *stopper, pid_t wanted, int64_t deadline)
{
    bool stopped = false;
    set_watchdog(stopper, deadline);
    do {
        siginfo_t event;
        /* Any id: an exec changes a thread's. */
        if (waitid(P_ALL, 0, &event, WSTOPPED | PEEK)) {
            stopper->expects_stop = errno == EINTR;
            continue;
        }
        bool is_event = event.si_status >> 8;
        stopper->signal = is_event ? 0 : event.si_status;
        stopped = event.si_pid == wanted;
        if (!stopped)
            detach(stopper, event.si_pid, stopper->signal);
    } while (!stopped && stopper->expects_stop && pp_now() < deadline);
    if (stopped)
        return true; /* The watchdog can wait until the thread runs again. */
    set_watchdog(stopper, 0);
    collect_the_dead(stopper);
    put_off_suspension(stopper, stopper->expects_stop);
    return false;
}

static enum pp_stop_result explain_refusal(const struct pp_os_thread *thread, int cause)
{
    PP_AUTO(pp_drop_memory) char *path = pp_format("task/%d/status", thread->tid);
    PP_AUTO(pp_drop_memory) char *status = pp_procfs_read(thread->process_directory, path);
    if (cause == ESRCH || !status || !*pp_procfs_value(status, "VmSize"))
        return PP_STOP_MISSED;
    return strtol(pp_procfs_value(status, "TracerPid"), NULL, 10) ? PP_STOP_TRACED : PP_STOP_DENIED;
}

static bool is_our_command(pid_t pid, pid_t tid)
{
    siginfo_t event;
    return pid == tid && !waitid(P_PID, pid, &event, WEXITED | WNOHANG | WNOWAIT);
}

enum pp_stop_result pp_stop_begin(struct pp_stopper *stopper, pid_t pid,
                                  struct pp_os_thread *thread, int64_t patience,
                                  struct user_regs_struct *registers)
{
    pid_t tid = thread->tid;
    PP_EACH (held, stopper->held)
        if (held->tid == tid)
            return PP_STOP_MISSED;
    struct pp_held_thread held = {tid, is_our_command(pid, tid)};
    put_off_suspension(stopper, true);
    if (ptrace(PTRACE_SEIZE, tid, 0L, 0L)) {
        int cause = errno;
        put_off_suspension(stopper, stopper->expects_stop);
        return explain_refusal(thread, cause);
    }
    ptrace(PTRACE_INTERRUPT, tid, 0L, 0L);
    arrput(stopper->held, held);
    stopper->expects_stop = true;
    if (!await_stop(stopper, tid, pp_now() + patience))
        return PP_STOP_MISSED;
    struct iovec into = {registers, sizeof *registers};
    if (!ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &into))
        return PP_STOPPED;
    pp_stop_end(stopper, tid);
    return PP_STOP_MISSED;
}

void pp_stop_end(struct pp_stopper *stopper, pid_t tid)
{
    detach(stopper, tid, stopper->signal);
    set_watchdog(stopper, 0);
    stopper->expects_stop = arrlen(stopper->held);
    put_off_suspension(stopper, stopper->expects_stop);
}

void pp_stopper_await_stragglers(struct pp_stopper *stopper, int64_t deadline)
{
    if (stopper->expects_stop)
        await_stop(stopper, 0, deadline);
    else
        collect_the_dead(stopper);
}

void pp_stopper_free(struct pp_stopper *stopper)
{
    /* The kernel lets go of any that are left when this thread ends. */
    pp_stopper_await_stragglers(stopper, pp_now() + LAST_PATIENCE);
    if (stopper->has_watchdog)
        timer_delete(stopper->watchdog);
    arrfree(stopper->held);
}
