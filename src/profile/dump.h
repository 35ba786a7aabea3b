/* Every thread's stack at one moment. Lists are arrays of containers.h. Texts are as the target
 * gave them: a view makes them safe for its medium. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

struct pp_dump_variable {
    char *name, *value;
    bool argument;
};

/* The variables of one Python frame. */
struct pp_dump_scope {
    pp_id location;
    struct pp_dump_variable *variables;
};

struct pp_dump_thread {
    pid_t tid;
    char *name;
    const char *state; /* As in a profile's `state` label. */
    bool holds_gil;
    pp_id stack;
    struct pp_dump_scope *scopes; /* Innermost first. Markers and native frames have none. */
};

struct pp_dump_source {
    char *line;   /* NULL if there is none to show. */
    bool changed; /* Its file did, after the process started: it may not be the line that runs. */
};

struct pp_dump_task {
    struct pp_dump_thread thread; /* Its own name, state and stack, and a `tid` while it runs. */
    ptrdiff_t waiter;             /* The position of the task that waits for it, or -1. */
};

struct pp_dump_process {
    pid_t pid, parent;
    char python[24];
    bool stopped; /* By a signal or a debugger. */
    struct pp_dump_thread *threads;
    struct pp_dump_task *tasks;
    struct {
        pp_id key; /* A location. */
        struct pp_dump_source value;
    } * sources;
};

struct pp_dump {
    struct pp_profile *profile; /* Holds what the ids stand for. */
    struct pp_dump_process *processes;
    bool with_locals, with_tasks;
    char **notes; /* What is missing, and why. */
};

/* A frame as views show it. */
struct pp_dump_frame {
    const char *function, *file;
    int32_t line;
    struct pp_dump_source source;
    const struct pp_dump_scope *scope; /* Or NULL. */
    pp_id location;
};

/* The thread's frames, innermost first, as an array to free. */
struct pp_dump_frame *pp_dump_frames(const struct pp_dump *dump, struct pp_dump_process *process,
                                     const struct pp_dump_thread *thread);

void pp_dump_drop(struct pp_dump *dump); /* For PP_AUTO. */
