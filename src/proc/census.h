/* Which processes are new, at a cost that follows how many were started, not how many there are. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "proc/os_thread.h"

struct pp_census {
    int proc, loadavg;
    pid_t last_id;
    pid_t settled_id; /* An id is handed out before its process shows, so each is tried twice. */
    int64_t listed_at;
};

void pp_census_open(struct pp_census *census);
void pp_census_close(struct pp_census *census);

/* Processes that may be new since the last call, parents mostly first, as an array to free. The
 * first call gives all. */
pid_t *pp_census_news(struct pp_census *census, int64_t now);

bool pp_census_stat(const struct pp_census *census, pid_t pid, struct pp_stat *stat);

/* The arguments, joined by spaces and cut to fit. */
bool pp_census_command_line(const struct pp_census *census, pid_t pid, char *text, size_t capacity);

/* The CPU time of all of a process's threads, or -1 if the id is no process's. */
int64_t pp_process_cpu(pid_t pid);
