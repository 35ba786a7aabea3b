#include "proc/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/containers.h"
#include "proc/access.h"
#include "proc/file_memory.h"
#include "proc/os_thread.h"
#include "proc/procfs.h"

/* The kernel's PF_EXITING, PF_FORKNOEXEC and PF_KTHREAD. */
enum { TASK_EXITING = 0x4, TASK_FORKED = 0x40, TASK_KERNEL = 0x200000 };

/* A thread that is gone reads as exiting. Our own lack of descriptors says nothing about it. */
static unsigned thread_flags(const struct pp_process *process, pid_t thread)
{
    struct pp_os_thread os = pp_os_thread_of(process->directory, thread);
    struct pp_stat stat;
    errno = 0;
    if (!pp_os_thread_read_stat(&os, &stat))
        stat.flags =
            errno == EMFILE || errno == ENFILE ? process->forked * TASK_FORKED : TASK_EXITING;
    pp_os_thread_close(&os, 0);
    return stat.flags;
}

/* The oldest thread that is not exiting, or 0. */
static pid_t find_live_thread(const struct pp_process *process)
{
    PP_AUTO(pp_drop_array) pid_t *threads = pp_procfs_list_ids(process->directory, "task");
    PP_EACH (thread, threads)
        if (!(thread_flags(process, *thread) & TASK_EXITING))
            return *thread;
    return 0;
}

/* The flags of a thread that is alive, unless the whole process is exiting. */
static unsigned process_flags(const struct pp_process *process)
{
    const unsigned flags = thread_flags(process, process->live_thread);
    const pid_t other = flags & TASK_EXITING ? find_live_thread(process) : 0;
    if (!other)
        return flags;
    /* Which thread we go through is a cache, and no part of the process's state. */
    ((struct pp_process *)process)->live_thread = other;
    return thread_flags(process, other);
}

static ssize_t read_ranges(const struct pp_process *process, const struct pp_range *ranges,
                           size_t count, const struct iovec *into)
{
    _Static_assert(sizeof(struct pp_range) == sizeof(struct iovec), "ranges serve as iovecs");
    const struct iovec *remote = (const void *)ranges;
    const ssize_t copied = process_vm_readv(process->live_thread, into, 1, remote, count, 0);
    if (copied >= 0 || errno != ESRCH || process_flags(process) & TASK_EXITING)
        return copied;
    return process_vm_readv(process->live_thread, into, 1, remote, count, 0);
}

static size_t gather_at_once(void *context, const struct pp_range *ranges, size_t count, void *into)
{
    size_t done = 0;
    for (char *next = into; done < count;) {
        const size_t end = MIN(count, done + IOV_MAX);
        struct iovec local = {next, 0};
        for (size_t i = done; i < end; i++)
            local.iov_len += ranges[i].size;
        const ssize_t copied = read_ranges(context, ranges + done, end - done, &local);
        for (size_t left = MAX(copied, 0); done < end && ranges[done].size <= left; done++)
            left -= ranges[done].size;
        if (done < end)
            break;
        next += local.iov_len;
    }
    return done;
}

int pp_process_open_entry(const struct pp_process *process, const char *name, int flags)
{
    char path[64];
    process_flags(process);
    snprintf(path, sizeof path, "task/%d/%s", process->live_thread, name);
    return openat(process->directory, path, flags | O_CLOEXEC);
}

static bool fail_gone(pid_t pid, struct pp_error *error)
{
    return pp_fail(error, PP_ERROR_GONE, "process %d has exited", pid);
}

/* Explains errno, as an open of something in /proc/PID left it. */
static bool fail_to_open(pid_t pid, struct pp_error *error)
{
    const int cause = errno;
    if (cause != ENOENT && cause != ESRCH && cause != EACCES && cause != EPERM)
        return pp_fail(error, PP_ERROR_SYSTEM, "cannot open /proc/%d: %s", pid, strerror(cause));
    /* With hidepid, /proc denies that the process exists. The null signal only asks. */
    if (pid > 0 && (kill(pid, 0) == 0 || errno == EPERM))
        return pp_access_refused(pid, error);
    return pp_fail(error, PP_ERROR_GONE,
                   "there is no process %d. `pyprof ps` lists the Python processes", pid);
}

/* System calls take ids of our PID namespace, and /proc those of the one that mounted it. */
static bool check_proc_mount(struct pp_error *error)
{
    char self[16] = "";
    return (readlink("/proc/self", self, sizeof self - 1) > 0 &&
            strtol(self, NULL, 10) == getpid()) ||
           pp_fail(error, PP_ERROR_SYSTEM,
                   "/proc is not that of pyprof's PID namespace. Mount it anew, as "
                   "`unshare --mount-proc` does");
}

static bool open_directory(struct pp_process *process, pid_t pid, struct pp_error *error)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    pp_drop_fd(&process->directory);
    process->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    PP_AUTO(pp_drop_memory)
    char *status = process->directory < 0 ? NULL : pp_procfs_read(process->directory, "status");
    if (!status)
        return fail_to_open(pid, error);
    process->pid = (pid_t)strtol(pp_procfs_value(status, "Tgid"), NULL, 10);
    process->live_thread = process->pid;
    return true;
}

static bool open_memory(struct pp_process *process, struct pp_error *error)
{
    const unsigned flags = process_flags(process);
    if (flags & TASK_EXITING)
        return fail_gone(process->pid, error);
    if (flags & TASK_KERNEL)
        return pp_fail(error, PP_ERROR_NOT_PYTHON, "process %d is a kernel thread, not Python",
                       process->pid);
    process->forked = flags & TASK_FORKED;

    process->maps = pp_process_open_entry(process, "maps", O_RDONLY);
    if (process->maps >= 0)
        process->mem = pp_process_open_entry(process, "mem", O_RDONLY);
    const int cause = errno;
    const bool can_gather = process->maps >= 0 && pp_access_probe(process->live_thread) == 0;
    if (process->mem < 0 && !can_gather) {
        if (process_flags(process) & TASK_EXITING)
            return fail_gone(process->pid, error);
        errno = cause;
        return fail_to_open(process->pid, error);
    }

    /* Either way of reading stands in for the other: seccomp may forbid the call, and a file mode
     * the file. */
    const struct pp_memory at_once = {gather_at_once, process};
    process->stacks = can_gather ? at_once : pp_file_memory(process->mem);
    process->heap = process->mem >= 0 ? pp_file_memory(process->mem) : at_once;
    return true;
}

struct pp_process *pp_process_open(pid_t pid, struct pp_error *error)
{
    struct pp_process *process = pp_alloc(sizeof *process);
    process->directory = process->maps = process->mem = -1;
    if (check_proc_mount(error) && open_directory(process, pid, error) &&
        (process->pid == pid || open_directory(process, process->pid, error)) &&
        open_memory(process, error))
        return process;
    pp_process_close(process);
    return NULL;
}

void pp_process_close(struct pp_process *process)
{
    if (!process)
        return;
    pp_drop_fd(&process->directory);
    pp_drop_fd(&process->maps);
    pp_drop_fd(&process->mem);
    free(process);
}

bool pp_process_is_same_program(const struct pp_process *process)
{
    /* Both files read as empty once their address space is gone. While it lasts, `mem` fails at
     * address 0, and `maps` fails only if the thread through which it was opened has ended. */
    char byte;
    const ssize_t size = pread(process->mem >= 0 ? process->mem : process->maps, &byte, 1, 0);
    if (size == 0)
        return false;
    if (size < 0 && process->mem < 0) {
        /* That was not the main thread, which therefore had exited; an exec would revive it. */
        const pid_t thread = find_live_thread(process);
        return thread != 0 && thread != process->pid;
    }
    /* The child of a vfork borrows its parent's address space, which outlasts its exec. */
    return !process->forked ||
           (process_flags(process) & (TASK_FORKED | TASK_EXITING)) == TASK_FORKED;
}
