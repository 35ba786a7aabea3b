#include "view/dump/task_tree.h"

#include <sys/param.h>

#include "base/containers.h"
#include "base/text.h"
#include "view/dump/frame.h"

enum { INDENT = 4, DEEPEST_INDENT = 16 * INDENT, NAMES_SHOWN = 3 };

/* Tasks side by side that are in the same place and wait for no task share one entry. */
struct entry {
    ptrdiff_t *members;
    int indent;
};

struct tree {
    const struct pp_console *console;
    const struct pp_dump *dump;
    struct pp_dump_process *process;
    ptrdiff_t **awaited; /* For each task, an array of those that it waits for. */
    bool *listed;
    struct entry *to_print; /* The next one last. */
};

static void print_heading(const struct tree *tree, const struct entry *entry)
{
    FILE *out = tree->console->out;
    ptrdiff_t count = arrlen(entry->members);
    fprintf(out, "%*sTask%s ", entry->indent, "", pp_plural(count));
    for (ptrdiff_t i = 0; i < MIN(count, NAMES_SHOWN); i++) {
        fputs(i ? ", \"" : "\"", out);
        pp_console_name(tree->console, PP_INK_STRONG,
                        tree->process->tasks[entry->members[i]].thread.name);
        fputc('"', out);
    }
    if (count > NAMES_SHOWN)
        fprintf(out, " and %td more", count - NAMES_SHOWN);
    const struct pp_dump_thread *task = &tree->process->tasks[entry->members[0]].thread;
    if (task->tid)
        pp_console_print(tree->console, PP_INK_WARNING, ": running on thread %d", task->tid);
    else
        fprintf(out, ": %s",
                !strcmp(task->state, "blocked")    ? "waiting"
                : !strcmp(task->state, "runnable") ? "ready, waiting for its event loop"
                                                   : task->state);
    fputc('\n', out);
}

static void print_frames(const struct tree *tree, const struct entry *entry)
{
    PP_AUTO(pp_drop_array)
    struct pp_dump_frame *frames =
        pp_dump_frames(tree->dump, tree->process, &tree->process->tasks[entry->members[0]].thread);
    for (ptrdiff_t i = arrlen(frames); i--;)
        pp_dump_print_frame(tree->console, &frames[i], entry->indent, "");
}

static void list(struct tree *tree, const ptrdiff_t *siblings, int indent)
{
    struct {
        int64_t key;
        ptrdiff_t *value;
    } *groups = NULL;
    PP_EACH (index, siblings) {
        const struct pp_dump_thread *task = &tree->process->tasks[*index].thread;
        if (tree->listed[*index])
            continue;
        tree->listed[*index] = true;
        int64_t key = tree->awaited[*index] || task->tid
                          ? -1 - *index
                          : 2 * (int64_t)task->stack + !strcmp(task->state, "blocked");
        ptrdiff_t *members = hmget(groups, key);
        arrput(members, *index);
        hmput(groups, key, members);
    }
    for (ptrdiff_t i = hmlen(groups); i--;)
        arrput(tree->to_print, ((struct entry){groups[i].value, indent}));
    hmfree(groups);
}

static void print_from(struct tree *tree, const ptrdiff_t *roots)
{
    list(tree, roots, 0);
    while (arrlen(tree->to_print)) {
        struct entry entry = arrpop(tree->to_print);
        if (!entry.indent)
            fputc('\n', tree->console->out);
        print_heading(tree, &entry);
        print_frames(tree, &entry);
        list(tree, tree->awaited[entry.members[0]], MIN(entry.indent + INDENT, DEEPEST_INDENT));
        arrfree(entry.members);
    }
}

/* What no root leads to is in a circle of tasks that wait for each other, or below one. */
static void print_circles(struct tree *tree, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++) {
        if (tree->listed[i])
            continue;
        ptrdiff_t slow = i, fast = i;
        const struct pp_dump_task *tasks = tree->process->tasks;
        do {
            slow = tasks[slow].waiter;
            fast = tasks[tasks[fast].waiter].waiter;
        } while (slow != fast);
        fputc('\n', tree->console->out);
        pp_console_print(tree->console, PP_INK_WARNING,
                         "These tasks wait for each other in a circle:");
        PP_AUTO(pp_drop_array) ptrdiff_t *root = NULL;
        arrput(root, slow);
        print_from(tree, root);
    }
}

void pp_task_tree_print(const struct pp_console *console, const struct pp_dump *dump,
                        struct pp_dump_process *process)
{
    ptrdiff_t count = arrlen(process->tasks);
    fputc('\n', console->out);
    pp_console_print(console, PP_INK_STRONG, "%td asyncio task%s", count, pp_plural(count));
    fputs(count ? ", outermost call first, each under the task that waits for it\n" : "\n",
          console->out);
    if (!count)
        return;
    struct tree tree = {console,
                        dump,
                        process,
                        pp_alloc((size_t)count * sizeof(ptrdiff_t *)),
                        pp_alloc((size_t)count * sizeof(bool)),
                        NULL};
    PP_AUTO(pp_drop_array) ptrdiff_t *roots = NULL;
    for (ptrdiff_t i = 0; i < count; i++) {
        ptrdiff_t waiter = process->tasks[i].waiter;
        ptrdiff_t **siblings = waiter < 0 ? &roots : &tree.awaited[waiter];
        arrput(*siblings, i);
    }
    print_from(&tree, roots);
    print_circles(&tree, count);
    for (ptrdiff_t i = 0; i < count; i++)
        arrfree(tree.awaited[i]);
    free(tree.awaited);
    free(tree.listed);
    arrfree(tree.to_print);
}
