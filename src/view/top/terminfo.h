/* Opens the terminal for ncurses. Apart from the screen, since term.h takes everyday names. */
#pragma once

#include <curses.h>

/* NULL on failure. */
SCREEN *pp_terminfo_open(void);
