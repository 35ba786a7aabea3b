/* A live process, for as long as it runs the program that it ran when it was opened. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "proc/memory.h"

struct pp_process {
    pid_t pid;
    /* A thread that is alive, through which memory is reached: the main one until that exits. */
    _Atomic pid_t live_thread;
    bool forked;   /* It had not called exec since its fork. */
    int directory; /* /proc/PID. It stays with this process even if the PID is reused. */
    int maps;      /* Tied to the address space, so it reads empty after an exec. */
    int mem;       /* -1 where its file mode keeps us out. */

    /* Many ranges in one call (process_vm_readv). It pins the pages, which unshares a forked
     * worker's memory: use it for what the target writes anyway, such as frames. */
    struct pp_memory stacks;
    /* A call for each range (/proc/PID/mem, where it opens), which leaves pages shared. */
    struct pp_memory heap;
};

/* Fails with GONE (no such process, or a zombie), DENIED (the message names the real cause and
 * the fix) or NOT_PYTHON (a kernel thread). A thread's id stands for its process. */
struct pp_process *pp_process_open(pid_t pid, struct pp_error *error);
void pp_process_close(struct pp_process *process);

/* False once the process has exited or called exec. One system call, and a few more (about
 * 10 microseconds) for a forked process. */
bool pp_process_is_same_program(const struct pp_process *process);

/* Opens an entry of /proc/PID that describes the program (maps, mem, exe, root). The kernel empties
 * those when the main thread exits, so this goes through a thread that is alive. -1 and errno. */
int pp_process_open_entry(const struct pp_process *process, const char *name, int flags);
