/* The time of asyncio tasks. Every task has a name of its own and a profile never forgets a string,
 * so the names stay here, for one window only, and go straight into the profile that is taken. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

struct pp_task_place {
    pp_id stack;    /* 0 for none: time there is not counted. */
    uint32_t state; /* An enum pp_state. */
};

/* One task's time in this window. */
struct pp_task_account {
    char *name;
    struct pp_task_place place; /* Where it was last seen, */
    int64_t time;               /* and for how long, */
    int64_t since;              /* up to when. */
    struct {
        struct pp_task_place key;
        int64_t value;
    } * earlier;
};

struct pp_task_ledger {
    struct {
        char *key;
    } * names;
    struct pp_task_row {
        struct pp_task_row_key {
            struct pp_task_place place;
            pid_t pid;
            uint32_t name;
        } key;
        int64_t value;
    } * rows;
    int ended;
};

/* The task was at its last place until then. */
void pp_task_account_stay(struct pp_task_account *account, int64_t until);
/* The task has been at `place` for all the time up to `until` that is not yet counted. */
void pp_task_account_move(struct pp_task_account *account, struct pp_task_place place,
                          int64_t until);
/* Forgets the task, and its time that is not yet settled. */
void pp_task_account_void(struct pp_task_account *account);

/* Moves what has been counted into the ledger. An account that has `ended` is left empty. */
void pp_task_account_settle(struct pp_task_ledger *ledger, struct pp_task_account *account,
                            pid_t pid, bool ended);

/* Empties the ledger into `into`. Its stacks are those of `from`, which may be the same profile. */
void pp_task_ledger_take(struct pp_task_ledger *ledger, const struct pp_profile *from,
                         struct pp_profile *into);
void pp_task_ledger_free(struct pp_task_ledger *ledger);
