#include "proc/os_thread.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "proc/procfs.h"

enum { STATUS_SIZE = 16384 }; /* The groups come early, and can be many. */

static const char *const FILE_NAMES[PP_OS_THREAD_FILES] = {"schedstat", "syscall", "stat", "sched"};

bool pp_os_thread_exists(pid_t pid, pid_t tid)
{
    /* Signal 0 is never delivered, and being refused it still means that the thread is there. */
    return !tgkill(pid, tid, 0) || errno != ESRCH;
}

struct pp_os_thread pp_os_thread_of(int process_directory, pid_t tid)
{
    return (struct pp_os_thread){process_directory, tid, {-1, -1, -1, -1}};
}

void pp_os_thread_close(struct pp_os_thread *thread, enum pp_os_thread_file first)
{
    for (size_t file = first; file < PP_OS_THREAD_FILES; file++)
        pp_drop_fd(&thread->files[file]);
}

/* The kernel hands out the lowest free descriptor, so its number tells how many are in use.
 * Half of the limit stays free for new targets and for output. */
static bool may_keep(int fd)
{
    struct rlimit limit;
    return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)fd < limit.rlim_cur / 2;
}

static int open_thread_file(const struct pp_os_thread *thread, const char *name)
{
    char path[48];
    snprintf(path, sizeof path, "task/%d/%s", thread->tid, name);
    return openat(thread->process_directory, path, O_RDONLY | O_CLOEXEC);
}

static bool read_thread_file(struct pp_os_thread *thread, enum pp_os_thread_file file, char *text,
                             size_t capacity)
{
    int *fd = &thread->files[file];
    if (*fd >= 0)
        return pp_procfs_reread(*fd, text, capacity) > 0;
    *fd = open_thread_file(thread, FILE_NAMES[file]);
    bool ok = pp_procfs_reread(*fd, text, capacity) > 0;
    if (!ok || !may_keep(*fd))
        pp_drop_fd(fd);
    return ok;
}

bool pp_os_thread_read_clock(struct pp_os_thread *thread, struct pp_os_thread_clock *clock)
{
    char text[80], *rest = text;
    if (!read_thread_file(thread, PP_OS_THREAD_SCHEDSTAT, text, sizeof text))
        return false;
    clock->cpu = strtoll(rest, &rest, 10);
    clock->queued = strtoll(rest, &rest, 10);
    clock->arrivals = strtoull(rest, &rest, 10);
    return true;
}

bool pp_parse_stat(const char *text, struct pp_stat *stat)
{
    enum {
        STATE = 3,
        PARENT = 4,
        FLAGS = 9,
        USER_TIME = 14,
        SYSTEM_TIME = 15,
        THREADS = 20,
        START_TIME = 22,
        CORE = 39
    };
    /* The name may hold anything, brackets included, but nothing after it has one. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !close[2])
        return false;
    const char *fields[CORE + 1] = {[STATE] = close + 2};
    for (int field = STATE + 1; field <= CORE; field++) {
        const char *space = strchr(fields[field - 1], ' ');
        if (!space)
            return false;
        fields[field] = space + 1;
    }
    uint64_t ticks =
        strtoull(fields[USER_TIME], NULL, 10) + strtoull(fields[SYSTEM_TIME], NULL, 10);
    const uint64_t tick = PP_SECOND / sysconf(_SC_CLK_TCK);
    *stat = (struct pp_stat){
        .state = *fields[STATE],
        .parent = (pid_t)strtol(fields[PARENT], NULL, 10),
        .flags = strtoul(fields[FLAGS], NULL, 10),
        .core = (int)strtol(fields[CORE], NULL, 10),
        .threads = (int)strtol(fields[THREADS], NULL, 10),
        .cpu = (int64_t)(ticks * tick),
        .started = (int64_t)(strtoull(fields[START_TIME], NULL, 10) * tick),
    };
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(close - open - 1), open + 1);
    return true;
}

bool pp_os_thread_read_stat(struct pp_os_thread *thread, struct pp_stat *stat)
{
    char text[1024];
    return read_thread_file(thread, PP_OS_THREAD_STAT, text, sizeof text) &&
           pp_parse_stat(text, stat);
}

bool pp_parse_call(const char *text, struct pp_os_thread_call *call)
{
    *call = (struct pp_os_thread_call){.running = *text == 'r'};
    if (call->running)
        return true;
    char *rest;
    call->number = strtol(text, &rest, 10);
    for (size_t i = 0; call->number >= 0 && i < PP_COUNT(call->arguments); i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    call->stack_pointer = strtoull(rest, &rest, 16);
    call->program_counter = strtoull(rest, &rest, 16);
    return *rest == '\n';
}

bool pp_os_thread_read_call(struct pp_os_thread *thread, struct pp_os_thread_call *call)
{
    char text[256];
    return read_thread_file(thread, PP_OS_THREAD_SYSCALL, text, sizeof text) &&
           pp_parse_call(text, call);
}

bool pp_parse_switches(const char *text, struct pp_os_thread_switches *switches)
{
    /* The first line holds the thread's name, which could spell a key; the rule below it cannot. */
    const char *body = strstr(text, "\n--------------------");
    const char *last_ran = body ? pp_procfs_value(body, "se.exec_start") : "";
    const char *departures = pp_procfs_value(last_ran, "nr_switches");
    if (!*departures)
        return false;
    char *fraction;
    uint64_t milliseconds = strtoull(last_ran, &fraction, 10);
    if (*fraction != '.')
        return false;
    switches->last_ran =
        (int64_t)(milliseconds * PP_MILLISECOND + strtoull(fraction + 1, NULL, 10));
    switches->departures = strtoull(departures, NULL, 10);
    return true;
}

bool pp_os_thread_read_switches(struct pp_os_thread *thread, struct pp_os_thread_switches *switches)
{
    char text[4096];
    return read_thread_file(thread, PP_OS_THREAD_SCHED, text, sizeof text) &&
           pp_parse_switches(text, switches);
}

static const char *status_value(const struct pp_os_thread *thread, const char *key,
                                char text[STATUS_SIZE])
{
    PP_AUTO(pp_drop_fd) int fd = open_thread_file(thread, "status");
    pp_procfs_reread(fd, text, STATUS_SIZE);
    return pp_procfs_value(text, key);
}

int64_t pp_os_thread_count_sleeps(const struct pp_os_thread *thread)
{
    char text[STATUS_SIZE];
    const char *count = status_value(thread, "voluntary_ctxt_switches", text);
    return *count ? strtoll(count, NULL, 10) : -1;
}

pid_t pp_os_thread_inner_id(const struct pp_os_thread *thread, bool *nested)
{
    char text[STATUS_SIZE];
    char *ids = (char *)status_value(thread, "NSpid", text);
    pid_t id = thread->tid;
    int count = 0;
    for (; isdigit((unsigned char)*ids); count++, ids += *ids == '\t')
        id = (pid_t)strtol(ids, &ids, 10);
    *nested = count > 1;
    return id;
}
