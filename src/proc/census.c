#include "proc/census.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "proc/procfs.h"

enum { MAX_IDS_TO_TRY = 2048 };
#define LISTING_INTERVAL (500 * PP_MILLISECOND)

void pp_census_open(struct pp_census *census)
{
    *census = (struct pp_census){
        .proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC),
        .loadavg = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
    };
}

void pp_census_close(struct pp_census *census)
{
    pp_drop_fd(&census->proc);
    pp_drop_fd(&census->loadavg);
}

int64_t pp_process_cpu(pid_t pid)
{
    /* The id that clock_getcpuclockid gives, without its extra system call. */
    return pp_clock((clockid_t)(~(unsigned)pid << 3 | 2));
}

/* The id most recently handed out in our PID namespace; 0 in sandboxes that do not tell. */
static pid_t last_id(const struct pp_census *census)
{
    char text[128];
    pp_procfs_reread(census->loadavg, text, sizeof text);
    const char *field = strrchr(text, ' ');
    return field ? (pid_t)strtol(field, NULL, 10) : 0;
}

pid_t *pp_census_news(struct pp_census *census, int64_t now)
{
    pid_t from = census->settled_id, to = last_id(census);
    census->settled_id = census->last_id ? census->last_id : to;
    census->last_id = to;
    if (!to && now - census->listed_at < LISTING_INTERVAL)
        return NULL;
    if (!from || to < from || to - from > MAX_IDS_TO_TRY) {
        census->listed_at = now;
        return pp_procfs_list_ids(census->proc, ".");
    }
    pid_t *news = NULL;
    for (pid_t id = from + 1; id <= to; id++)
        if (pp_process_cpu(id) >= 0)
            arrput(news, id);
    return news;
}

static ssize_t read_file_of(const struct pp_census *census, pid_t pid, const char *name, char *text,
                            size_t capacity)
{
    char path[48];
    snprintf(path, sizeof path, "%d/%s", pid, name);
    return pp_procfs_read_start(census->proc, path, text, capacity);
}

bool pp_census_stat(const struct pp_census *census, pid_t pid, struct pp_stat *stat)
{
    /* The main thread's line, since the process's own adds up all threads first. */
    char name[32], text[1024];
    snprintf(name, sizeof name, "task/%d/stat", pid);
    return read_file_of(census, pid, name, text, sizeof text) > 0 && pp_parse_stat(text, stat);
}

bool pp_census_command_line(const struct pp_census *census, pid_t pid, char *text, size_t capacity)
{
    ssize_t length = read_file_of(census, pid, "cmdline", text, capacity);
    while (length > 0 && !text[length - 1])
        length--;
    for (ssize_t i = 0; i < length; i++)
        if (!text[i])
            text[i] = ' ';
    return length > 0;
}
