#include "sampler/tasks/ledger.h"

#include "base/containers.h"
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
    if (ended) {
        free(account->name);
        *account = (struct pp_task_account){.since = account->since};
    }
}

static pp_id copy_location(const struct pp_profile *from, struct pp_profile *into, pp_id id)
{
    struct pp_location location = from->locations[id].key;
    const struct pp_function *function = &from->functions[location.function].key;
    location.function =
        pp_profile_function(into, pp_profile_text(from, function->name),
                            pp_profile_text(from, function->file), function->start_line);
    return pp_profile_location(into, location);
}

/* `copies` has the id in `into` of each stack that has been copied. */
static pp_id copy_stack(const struct pp_profile *from, struct pp_profile *into, pp_id stack,
                        pp_id *copies)
{
    PP_AUTO(pp_drop_array) pp_id *missing = NULL;
    for (pp_id id = stack; id && !copies[id]; id = from->stacks[id].key.callers)
        arrput(missing, id);
    while (arrlen(missing)) {
        pp_id id = arrpop(missing);
        struct pp_stack original = from->stacks[id].key;
        copies[id] = pp_profile_stack(into, copies[original.callers],
                                      copy_location(from, into, original.location));
    }
    return copies[stack];
}

void pp_task_ledger_take(struct pp_task_ledger *ledger, const struct pp_profile *from,
                         struct pp_profile *into)
{
    PP_AUTO(pp_drop_memory)
    pp_id *copies =
        from != into && ledger->rows ? pp_alloc(hmlenu(from->stacks) * sizeof *copies) : NULL;
    for (ptrdiff_t i = 0; i < hmlen(ledger->rows); i++) {
        const struct pp_task_row_key *key = &ledger->rows[i].key;
        pp_id labels = key->pid ? pp_profile_number_label(into, 0, "pid", key->pid) : 0;
        labels = pp_profile_text_label(into, labels, "state", pp_state_name(key->place.state));
        struct pp_sample sample = {
            copies ? copy_stack(from, into, key->place.stack, copies) : key->place.stack,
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
