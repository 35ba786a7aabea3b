#include "base/text.h"
#include "base/containers.h"
#include "view/dump/dump.h"
#include "view/dump/task_tree.h"

enum { REPEATS_SHOWN = 3 }; /* As in a traceback. */

static void print_text(const struct pp_page *page, enum pp_ink ink, const char *text)
{
    PP_AUTO(pp_drop_memory) char *safe = pp_text_scrub(text);
    pp_page_print(page, ink, "%s", safe);
}

static void print_frame(const struct pp_page *page, const struct pp_dump_frame *frame)
{
    fputs("    ", page->out);
    print_text(page, PP_INK_STRONG, frame->function);
    if (*frame->file) {
        fputs(" (", page->out);
        print_text(page, PP_INK_PLAIN, frame->file);
        if (frame->line > 0)
            fprintf(page->out, ":%d", frame->line);
        fputc(')', page->out);
    } else if (!strcmp(frame->function, PP_MARKER_NO_PYTHON)) {
        fputs(" This thread runs no Python code now.", page->out);
    }
    fputc('\n', page->out);
    if (frame->source.line) {
        fputs("        ", page->out);
        print_text(page, PP_INK_FAINT, frame->source.line);
        if (frame->source.changed)
            pp_page_print(page, PP_INK_WARNING, "  " PP_SOURCE_CHANGED);
        fputc('\n', page->out);
    }
    PP_EACH (variable, frame->scope ? frame->scope->variables : NULL) {
        pp_page_print(page, PP_INK_FAINT, "          %-6s", variable->argument ? "arg" : "local");
        print_text(page, PP_INK_PLAIN, variable->name);
        fputs(" = ", page->out);
        print_text(page, PP_INK_PLAIN, variable->value);
        fputc('\n', page->out);
    }
}

static void print_stack(const struct pp_page *page, const struct pp_dump_frame *frames)
{
    for (ptrdiff_t i = 0, run; i < arrlen(frames); i += run) {
        run = 1;
        while (i + run < arrlen(frames) && !frames[i].scope &&
               frames[i + run].location == frames[i].location)
            run++;
        const ptrdiff_t shown = run > REPEATS_SHOWN + 1 ? REPEATS_SHOWN : run;
        for (ptrdiff_t repeat = 0; repeat < shown; repeat++)
            print_frame(page, &frames[i]);
        if (shown < run)
            fprintf(page->out, "    ... the same frame %td more times\n", run - shown);
    }
}

static void print_thread(const struct pp_page *page, const struct pp_dump_thread *thread)
{
    const char *state = !strcmp(thread->state, "gil")        ? "waiting for the GIL"
                        : !strcmp(thread->state, "runnable") ? "waiting for a core"
                        : !strcmp(thread->state, "unknown")  ? "waiting"
                                                             : thread->state;
    fprintf(page->out, "Thread %d \"", thread->tid);
    print_text(page, PP_INK_STRONG, thread->name);
    fprintf(page->out, "\": %s", state);
    if (thread->holds_gil)
        pp_page_print(page, PP_INK_WARNING, ", holds the GIL");
    fputc('\n', page->out);
}

/* Threads that are in the same place share one copy of the stack, unless variables set them apart.
 */
static void print_threads(const struct pp_page *page, const struct pp_dump *dump,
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
        fputc('\n', page->out);
        PP_EACH (thread, members)
            print_thread(page, *thread);
        if (arrlen(members) > 1) {
            pp_page_print(page, PP_INK_FAINT, "  These %td threads are all in:", arrlen(members));
            fputc('\n', page->out);
        }
        PP_AUTO(pp_drop_array)
        struct pp_dump_frame *frames = pp_dump_frames(dump, process, members[0]);
        print_stack(page, frames);
    }
    hmfree(groups);
}

void pp_dump_print(const struct pp_page *page, const struct pp_dump *dump)
{
    PP_EACH (process, dump->processes) {
        if (process != dump->processes)
            fputc('\n', page->out);
        pp_page_print(page, PP_INK_STRONG, "Process %d", process->pid);
        if (arrlen(dump->processes) > 1)
            fprintf(page->out, " (child of %d)", process->parent);
        fprintf(page->out, ": Python %s, %td thread%s", process->python, arrlen(process->threads),
                arrlen(process->threads) == 1 ? "" : "s");
        if (process->stopped)
            pp_page_print(page, PP_INK_WARNING, ", stopped");
        fputc('\n', page->out);
        print_threads(page, dump, process);
        if (dump->with_tasks)
            pp_task_tree_print(page, dump, process);
    }
}
