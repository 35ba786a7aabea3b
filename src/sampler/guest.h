/* Where the sampler's thread runs, and how promptly. While it has a core, the thread that it
 * displaced stands still and can be read; this module keeps such visits short and safe.
 * Only the sampler's own thread may call it. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { PP_NO_CORE = -1 };
enum { PP_LATE = 150000 }; /* Nanoseconds: more than waking an idle core takes. */

struct pp_guest {
    cpu_set_t allowed; /* What pyprof started with, and never leaves. */
    int pinned_to, keeping_off;
    int64_t arrived; /* On this core, or from the last sleep. */
    bool borrowing;  /* A target's thread is waiting for this core. Whoever finds that sets it. */
    struct {
        int key;
        int64_t value;
    } * avoided_until;

    bool may_try_real_time, real_time;
    double late_share; /* Of recent ticks on a target's core. */
    int64_t crowded_out_until, crowded_out_for;
};

void pp_guest_init(struct pp_guest *guest);
void pp_guest_free(struct pp_guest *guest);

/* Whether we may take the core on which that thread runs. */
bool pp_guest_may_visit(struct pp_guest *guest, int core, pid_t tid);
/* Moves to a core and stays there. A move that takes too long rules the core out for a while. */
bool pp_guest_visit(struct pp_guest *guest, int core);
/* Runs anywhere but on that core, if there is anywhere else. */
void pp_guest_keep_off(struct pp_guest *guest, int core);

/* Many threads queue for that core: we go before them if we may, and else stay away. */
void pp_guest_note_crowd(struct pp_guest *guest, int core);

/* Reports a wake-up. Returns whether it was late enough to bias a sample taken on this core. */
bool pp_guest_woke(struct pp_guest *guest, int64_t deadline, int64_t now, bool on_target_core);
/* The same for a move that was begun at `start` in order to take a sample. */
bool pp_guest_arrived(struct pp_guest *guest, int64_t start);
/* Whether ticks on a target's core come late whatever we may do about it. */
bool pp_guest_is_crowded_out(const struct pp_guest *guest, int64_t now);

/* Leaves a borrowed core, before a job that is known to be long. */
void pp_guest_give_back(struct pp_guest *guest);
/* To call between the steps of any long job: gives a borrowed core back when time is up. */
void pp_guest_mind_the_time(struct pp_guest *guest);
