#include "base/containers.h"
#include "base/text.h"
#include "view/dump/dump.h"
#include "view/dump/frame.h"
#include "view/dump/task_tree.h"

enum { REPEATS_SHOWN = 3 }; /* As in a traceback. */

static void print_frame(const struct pp_console *console, const struct pp_dump_frame *frame)
{
    bool is_outside = !*frame->file && !strcmp(frame->function, PP_MARKER_NO_PYTHON);
    pp_dump_print_frame(console, frame, 0,
                        is_outside ? " This thread runs no Python code now." : "");
}

static void print_stack(const struct pp_console *console, const struct pp_dump_frame *frames)
{
    for (ptrdiff_t i = 0, run; i < arrlen(frames); i += run) {
        run = 1;
        while (i + run < arrlen(frames) && !frames[i].scope &&
               frames[i + run].location == frames[i].location)
            run++;
        const ptrdiff_t shown = run > REPEATS_SHOWN + 1 ? REPEATS_SHOWN : run;
        for (ptrdiff_t repeat = 0; repeat < shown; repeat++)
            print_frame(console, &frames[i]);
        if (shown < run)
            fprintf(console->out, "    ... the same frame %td more times\n", run - shown);
    }
}

static void print_thread(const struct pp_console *console, const struct pp_dump_thread *thread)
{
    const char *state = !strcmp(thread->state, "gil")        ? "waiting for the GIL"
                        : !strcmp(thread->state, "runnable") ? "waiting for a core"
                        : !strcmp(thread->state, "unknown")  ? "waiting"
                                                             : thread->state;
    fprintf(console->out, "Thread %d \"", thread->tid);
    pp_console_name(console, PP_INK_STRONG, thread->name);
    fprintf(console->out, "\": %s", state);
    if (thread->holds_gil)
        pp_console_print(console, PP_INK_WARNING, ", holds the GIL");
    fputc('\n', console->out);
}

/* Threads that are in the same place share one copy of the stack, unless variables set them apart.
 */
static void print_threads(const struct pp_console *console, const struct pp_dump *dump,
                          struct pp_dump_process *process)
{
    struct {
        int64_t key;
        const struct pp_dump_thread **value;
    } *groups = NULL;
    PP_EACH (thread, process->threads) {
        const int64_t key = dump->with_locals ? thread->tid : (int64_t)thread->stack;
        const struct pp_dump_thread **members = hmget(groups, key);
        arrput(members, thread);
        hmput(groups, key, members);
    }
    for (ptrdiff_t i = 0; i < hmlen(groups); i++) {
        PP_AUTO(pp_drop_array) const struct pp_dump_thread **members = groups[i].value;
        fputc('\n', console->out);
        PP_EACH (thread, members)
            print_thread(console, *thread);
        if (arrlen(members) > 1) {
            pp_console_print(console, PP_INK_FAINT,
                             "  These %td threads are all in:", arrlen(members));
            fputc('\n', console->out);
        }
        PP_AUTO(pp_drop_array)
        struct pp_dump_frame *frames = pp_dump_frames(dump, process, members[0]);
        print_stack(console, frames);
    }
    hmfree(groups);
}

void pp_dump_print(const struct pp_console *console, const struct pp_dump *dump)
{
    PP_EACH (process, dump->processes) {
        if (process != dump->processes)
            fputc('\n', console->out);
        pp_console_print(console, PP_INK_STRONG, "Process %d", process->pid);
        if (arrlen(dump->processes) > 1)
            fprintf(console->out, " (child of %d)", process->parent);
        fprintf(console->out, ": Python %s, %td thread%s", process->python,
                arrlen(process->threads), pp_plural(arrlen(process->threads)));
        if (process->stopped)
            pp_console_print(console, PP_INK_WARNING, ", stopped");
        fputc('\n', console->out);
        print_threads(console, dump, process);
        if (dump->with_tasks)
            pp_task_tree_print(console, dump, process);
    }
}
