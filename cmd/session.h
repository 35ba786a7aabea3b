/* A target while a command watches it: the signals that end the watch, and the process that pyprof
 * launched, if it launched one. */
#pragma once

#include "cmd/options/target.h"
#include "proc/launch.h"
#include "sampler/sampler.h"

struct session {
    const struct target_options *target;
    pid_t pid;
    bool launched;
    struct pp_launch launch;
    int signals; /* A signalfd. */
    sigset_t inherited_mask;
    int64_t terminated_at; /* When session_wait first saw SIGTERM or SIGHUP, or 0. */
};

/* Takes over SIGINT, SIGTERM and SIGHUP, and launches the target if it is a command. Call it before
 * starting any thread. Reports a failure and returns its exit status, or else EXIT_SUCCESS. */
int session_begin(struct session *session, const struct target_options *target,
                  bool stdout_is_taken);

/* Lets signals end pyprof again, for a command that has nothing to save and nobody to wait for. */
void session_release_signals(const struct session *session);

/* The options that say how to sample, with whom. */
struct pp_sampler_options session_sampler_options(const struct session *session,
                                                  struct pp_sampler_options how);

/* What to call the profile, for the caller to free. Of a command it keeps only the script's name,
 * since pages get shared and arguments can be secret. */
char *session_title(const struct session *session);

/* Takes them out of the environment, which a launched command inherits. */
void session_forget_secrets(void);

enum session_event { SESSION_TIMEOUT, SESSION_READABLE, SESSION_INTERRUPTED };

/* Waits for `fd` or a signal to stop, which a launched command gets too. -1 is no timeout.
 * SESSION_TIMEOUT may come early. */
enum session_event session_wait(struct session *session, int fd, int timeout_ms);
enum session_event session_wait_either(struct session *session, int fd, int other_fd,
                                       int timeout_ms);

/* Whether no launched command is left within the timeout. Stop the sampler first: it reads the
 * command's last CPU time from the zombie, which this reaps. */
bool session_await_command(struct session *session, int timeout_ms);

/* Waits for a launched command. Returns its status, or `own_status` if it has no failure to tell.
 */
int session_end(struct session *session, int own_status);
