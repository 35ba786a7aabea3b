/* The whole terminal, taken over for a live table. */
#pragma once

#include <stdbool.h>

#include "view/top/live.h"

enum { PP_KEY_NONE = -1 };

struct pp_screen;

/* Whether standard input and output are a capable terminal. */
bool pp_screen_is_possible(void);

/* NULL if they are not, or if ncurses does not know it. Sets the locale, so call it
 * before starting any thread. Ctrl-Z redraws from its signal handler, so `may_suspend` must be
 * false if another thread would get that signal. */
struct pp_screen *pp_screen_open(bool may_suspend);

/* `footer` is the last line. */
void pp_screen_draw(const struct pp_live *live, const char *title, const char *footer);

/* Does not wait. A resize counts as a key, and a terminal that is gone as 'q'. */
int pp_screen_key(void);

/* Restores the terminal, and leaves NULL. Also for PP_AUTO. */
void pp_screen_close(struct pp_screen **screen);
