#include "sampler/tasks/ledger.h"

#include "base/containers.h"
#include "profile/merge.h"
#include "sampler/ledger.h"

enum { MAX_ENDED_NAMES = 1000 };

void pp_task_account_stay(struct pp_task_account *account, int64_t until)
{
    if (until <= account->since)
        return;
    account->time += account->place.stack ? until - account->since : 0;
    account->since = until;
}

void pp_task_account_move(struct pp_task_account *account, struct pp_task_place place,
                          int64_t until)
{
    if (account->time && memcmp(&place, &account->place, sizeof place) != 0) {
        int64_t time = hmget(account->earlier, account->place) + account->time;
        hmput(account->earlier, account->place, time);
        account->time = 0;
    }
    account->place = place;
    pp_task_account_stay(account, until);
}

void pp_task_account_void(struct pp_task_account *account)
{
    hmfree(account->earlier);
    free(account->name);
    *account = (struct pp_task_account){.since = account->since};
}

static uint32_t name_index(struct pp_task_ledger *ledger, const char *name)
{
    if (!ledger->names)
        sh_new_arena(ledger->names);
    if (shgeti(ledger->names, name) < 0)
        shputs(ledger->names, (__typeof__(*ledger->names)){(char *)name});
    return (uint32_t)shgeti(ledger->names, name);
}

static void add(struct pp_task_ledger *ledger, struct pp_task_row_key key, int64_t time)
{
    if (!time)
        return;
    time += hmget(ledger->rows, key);
    hmput(ledger->rows, key, time);
}

void pp_task_account_settle(struct pp_task_ledger *ledger, struct pp_task_account *account,
                            pid_t pid, bool ended)
{
    if (account->time || account->earlier) {
        const char *name = account->name ? account->name : "";
        /* A name that many tasks share, such as an endpoint's, costs nothing more. */
        if (ended && (!ledger->names || shgeti(ledger->names, name) < 0)) {
            if (ledger->ended < MAX_ENDED_NAMES)
                ledger->ended++;
            else
                name = "[ended tasks]";
        }
        struct pp_task_row_key key = {account->place, pid, name_index(ledger, name)};
        add(ledger, key, account->time);
        for (ptrdiff_t i = 0; i < hmlen(account->earlier); i++) {
            key.place = account->earlier[i].key;
            add(ledger, key, account->earlier[i].value);
        }
    }
    account->time = 0;
    hmfree(account->earlier);
    if (ended)
        pp_task_account_void(account);
}

void pp_task_ledger_take(struct pp_task_ledger *ledger, const struct pp_profile *from,
                         struct pp_profile *into)
{
    PP_AUTO(pp_copier_drop)
    struct pp_copier copier =
        from != into && ledger->rows ? pp_copier_of(into, from) : (struct pp_copier){0};
    for (ptrdiff_t i = 0; i < hmlen(ledger->rows); i++) {
        const struct pp_task_row_key *key = &ledger->rows[i].key;
        pp_id labels = key->pid ? pp_profile_number_label(into, 0, "pid", key->pid) : 0;
        labels = pp_profile_text_label(into, labels, "state", pp_state_name(key->place.state));
        struct pp_sample sample = {
            from != into ? pp_copy_stack(&copier, key->place.stack) : key->place.stack,
            pp_profile_text_label(into, labels, "task", ledger->names[key->name].key)};
        pp_profile_add(into, sample,
                       (int64_t[PP_MAX_VALUES]){[PP_VALUE_TASK] = ledger->rows[i].value});
    }
    pp_task_ledger_free(ledger);
}

void pp_task_ledger_free(struct pp_task_ledger *ledger)
{
    shfree(ledger->names);
    hmfree(ledger->rows);
    ledger->ended = 0;
}
