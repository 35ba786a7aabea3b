#include "cmd/options/py_spy.h"

#include <stddef.h>

enum { KEY_NONBLOCKING = 0x100, KEY_NOLINENO, KEY_DELAY };

#define BY_FUNCTION "leave it out: views group by function, and `pyprof report --lines` by line"

/* No help shows these, so the place of the help holds the advice. */
static const struct argp_option options[] = {
    {"idle", 'i', NULL, OPTION_HIDDEN, "waiting is always recorded, and --type wall shows it", 0},
    {"gil", 'g', NULL, OPTION_HIDDEN,
     "leave it out: waiting for the GIL is no CPU time, and is [gil wait] in wall time", 0},
    {"threads", 't', NULL, OPTION_HIDDEN,
     "leave it out: threads are always recorded, and `pyprof report --thread` chooses some", 0},
    {"nonblocking", KEY_NONBLOCKING, NULL, OPTION_HIDDEN,
     "leave it out: only --native and --pause stop a thread", 0},
    {"function", 'F', NULL, OPTION_HIDDEN, BY_FUNCTION, 0},
    {"nolineno", KEY_NOLINENO, NULL, OPTION_HIDDEN, BY_FUNCTION, 0},
    {"delay", KEY_DELAY, "TIME", OPTION_HIDDEN, "`pyprof top` has --interval", 0},
    {0},
};

static error_t advise(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    for (const struct argp_option *option = options; option->name; option++)
        if (option->key == key)
            argp_error(state, "--%s is py-spy's; %s", option->name, option->doc);
    return ARGP_ERR_UNKNOWN;
}

const struct argp py_spy_argp = {.options = options, .parser = advise};
