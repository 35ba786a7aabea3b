/* What the kernel tells about one thread, from the files in /proc/PID/task/TID. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum pp_os_thread_file {
    PP_OS_THREAD_SCHEDSTAT,
    PP_OS_THREAD_SYSCALL,
    PP_OS_THREAD_STAT,
    PP_OS_THREAD_SCHED,
    PP_OS_THREAD_FILES
};

/* Keeps its files open, which makes a read four times cheaper, while descriptors are plenty. */
struct pp_os_thread {
    int process_directory; /* Borrowed. */
    pid_t tid;
    int files[PP_OS_THREAD_FILES];
};

struct pp_os_thread_clock {
    int64_t cpu;       /* Up to a scheduler tick behind while the thread is on a core. */
    int64_t queued;    /* Time spent waiting for a core. */
    uint64_t arrivals; /* On a core. */
};

/* A `stat` line, of a thread or of a process. */
struct pp_stat {
    char name[64];
    char state;
    pid_t parent;
    int core, threads;
    unsigned flags;  /* The kernel's PF_* bits. */
    int64_t cpu;     /* In steps of 10 ms, as is the next. */
    int64_t started; /* By CLOCK_BOOTTIME. */
};

struct pp_os_thread_call {
    bool running; /* On a core or queueing for one. The rest is known only if it is not. */
    long number;  /* -1 outside a system call. */
    uint64_t arguments[6];
    uint64_t stack_pointer, program_counter;
};

struct pp_os_thread_switches {
    uint64_t departures; /* From a core. */
    int64_t last_ran;    /* By that core's own clock. */
};

bool pp_os_thread_exists(pid_t pid, pid_t tid);

struct pp_os_thread pp_os_thread_of(int process_directory, pid_t tid);
/* Closes the files from `first` on. They open again on demand. */
void pp_os_thread_close(struct pp_os_thread *thread, enum pp_os_thread_file first);

/* Each fails if the thread has ended, or if the kernel lacks or withholds the file. */
bool pp_os_thread_read_clock(struct pp_os_thread *thread, struct pp_os_thread_clock *clock);
bool pp_os_thread_read_stat(struct pp_os_thread *thread, struct pp_stat *stat);
bool pp_os_thread_read_call(struct pp_os_thread *thread, struct pp_os_thread_call *call);
bool pp_os_thread_read_switches(struct pp_os_thread *thread,
                                struct pp_os_thread_switches *switches);

/* How often the thread has given up its core by itself, or -1. */
int64_t pp_os_thread_count_sleeps(const struct pp_os_thread *thread);

/* The thread's id in its own PID namespace; `nested` tells whether that differs from ours. */
pid_t pp_os_thread_inner_id(const struct pp_os_thread *thread, bool *nested);

bool pp_parse_stat(const char *text, struct pp_stat *stat);
bool pp_parse_call(const char *text, struct pp_os_thread_call *call);
bool pp_parse_switches(const char *text, struct pp_os_thread_switches *switches);
