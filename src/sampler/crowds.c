#include "sampler/crowds.h"

#include "base/containers.h"

enum { THREADS_ASKED = 24, FEWEST_TELLING = 3 };

void pp_find_crowds(struct pp_target *target)
{
    if (arrlen(target->hot) < PP_CROWD)
        return;
    ptrdiff_t step = 1 + arrlen(target->hot) / THREADS_ASKED;
    struct {
        int key;
        ptrdiff_t value;
    } *runnable = NULL;
    for (ptrdiff_t i = 0; i < arrlen(target->hot); i += step) {
        struct pp_stat stat;
        if (pp_os_thread_read_stat(&target->hot[i]->os, &stat) && stat.state == 'R') {
            ptrdiff_t count = hmget(runnable, stat.core) + 1;
            hmput(runnable, stat.core, count);
        }
    }
    for (ptrdiff_t i = 0; i < hmlen(runnable); i++)
        if (runnable[i].value >= FEWEST_TELLING && runnable[i].value * step >= PP_CROWD)
            pp_guest_note_crowd(&target->context->guest, runnable[i].key);
    hmfree(runnable);
}
