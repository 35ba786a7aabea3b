#include "view/top/terminfo.h"

#include <stdlib.h>
#include <term.h>
#include <unistd.h>

#include "base/resource.h"

extern const char plain_terminal[]; /* The Makefile compiles it from plain_terminal.ti. */

/* A container's image seldom has a description of $TERM. ncurses takes ours from a variable. */
SCREEN *pp_terminfo_open(void)
{
    int cause;
    if (setupterm(NULL, STDOUT_FILENO, &cause) == OK) { /* A newterm that fails leaks. */
        del_curterm(cur_term);
        return newterm(NULL, stdout, stdin);
    }
    const char *given = getenv("TERMINFO");
    PP_AUTO(pp_drop_memory) char *before = given ? pp_strdup(given) : NULL;
    setenv("TERMINFO", plain_terminal, true);
    SCREEN *terminal = newterm("pyprof", stdout, stdin);
    if (before)
        setenv("TERMINFO", before, true);
    else
        unsetenv("TERMINFO");
    return terminal;
}
