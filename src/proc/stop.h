/* Stops one thread for a moment. It is seized for each stop and let go at once, so that the kernel
 * releases it even if pyprof is killed. Only one thread of pyprof may use a stopper. */
#pragma once

#include <signal.h>
#include <sys/user.h>
#include <time.h>

#include "proc/os_thread.h"

struct pp_stopper {
    timer_t watchdog;
    bool has_watchdog;
    sigset_t signal_mask; /* Its thread's, while nobody is held. */
    struct pp_held_thread {
        pid_t tid;
        bool is_our_command; /* Its exit status is for whoever launched it. */
    } * held;
    bool expects_stop;
    int signal; /* The one that the stopped thread was about to get, or 0. */
};

enum pp_stop_result {
    PP_STOPPED,
    PP_STOP_MISSED, /* It has ended, or has not stopped in time. */
    PP_STOP_TRACED, /* A debugger has it. */
    PP_STOP_DENIED,
};

/* Ctrl-Z must not suspend pyprof in the middle of a stop. This thread blocks SIGTSTP for the
 * length of each, and any other thread has to block it for good. */
void pp_stopper_init(struct pp_stopper *stopper);
void pp_stopper_free(struct pp_stopper *stopper);

/* After PP_STOPPED, and only then, call pp_stop_end. */
enum pp_stop_result pp_stop_begin(struct pp_stopper *stopper, pid_t pid,
                                  struct pp_os_thread *thread, int64_t patience,
                                  struct user_regs_struct *registers);
void pp_stop_end(struct pp_stopper *stopper, pid_t tid);

/* A thread that did not stop in time still will, and cannot be let go before that. Call this
 * before any sleep: while there is such a thread, it waits for it until `deadline`. */
void pp_stopper_await_stragglers(struct pp_stopper *stopper, int64_t deadline);
