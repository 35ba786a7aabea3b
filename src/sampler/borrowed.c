#include "sampler/borrowed.h"

#include "base/containers.h"

/* A thread's descriptor, its pthread_t, sits at the top of its C stack. */
#define LARGEST_STACK (UINT64_C(256) << 20)
enum { STACK_BYTES_SEARCHED = 32768, MAX_THREADS_SEARCHED = 256, THREADS_IN_A_READS_TIME = 64 };

bool pp_state_may_be_borrowed(const struct pp_target *target, const struct pp_watched_state *state)
{
    const struct pp_layout *layout = &target->runtime.layout;
    return state->id == 1 && state->interpreter->python.id && !pp_has(layout->thread.attached);
}

static bool has_own_stack(const struct pp_target *target, const struct pp_thread *thread)
{
    return thread->pthread && thread->os.tid != target->process->pid;
}

static struct pp_thread *thread_with_stack(struct pp_target *target, uint64_t address, int *effort)
{
    *effort += (int)hmlen(target->threads) / THREADS_IN_A_READS_TIME;
    struct pp_thread *nearest = NULL;
    for (ptrdiff_t i = 0; i < hmlen(target->threads); i++) {
        struct pp_thread *thread = target->threads[i].value;
        if (has_own_stack(target, thread) && thread->pthread - address < LARGEST_STACK &&
            (!nearest || thread->pthread < nearest->pthread))
            nearest = thread;
    }
    return nearest;
}

/* Before 3.11 nothing points into the C stack, but the eval loop keeps its frame's address there.
 */
static struct pp_thread *thread_with_frame(struct pp_target *target, uint64_t state, int *effort)
{
    const struct pp_layout *layout = &target->runtime.layout;
    const struct pp_memory *heap = target->runtime.heap;
    uint64_t root = 0, frame = pp_read_word(heap, state + (uint64_t)layout->thread.frame);
    for (int depth = 0; frame && depth < PP_MAX_FRAMES; depth++) {
        ++*effort;
        root = frame;
        frame = pp_read_word(heap, frame + (uint64_t)layout->frame.previous);
    }
    PP_AUTO(pp_drop_memory) char *stack = pp_alloc(STACK_BYTES_SEARCHED);
    for (ptrdiff_t i = 0; root && i < hmlen(target->threads) && i < MAX_THREADS_SEARCHED; i++) {
        struct pp_thread *thread = target->threads[i].value;
        *effort += STACK_BYTES_SEARCHED / PP_PAGE;
        if (has_own_stack(target, thread) &&
            pp_read(heap, thread->pthread - STACK_BYTES_SEARCHED, stack, STACK_BYTES_SEARCHED) &&
            memmem(stack, STACK_BYTES_SEARCHED, &root, sizeof root))
            return thread;
    }
    return NULL;
}

struct pp_thread *pp_find_borrower(struct pp_target *target, const struct pp_thread_state *state,
                                   int *effort)
{
    return state->c_stack ? thread_with_stack(target, state->c_stack, effort)
                          : thread_with_frame(target, state->address, effort);
}
