#include "view/top/screen.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/resource.h"
#include "base/terminal.h"
#include "base/text.h"
#include "view/top/terminfo.h"

struct pp_screen {
    SCREEN *terminal;
    sighandler_t on_quit, on_suspend; /* As they were. */
};

bool pp_screen_is_possible(void)
{
    return isatty(STDIN_FILENO) && pp_terminal_is_capable(STDOUT_FILENO);
}

struct pp_screen *pp_screen_open(bool may_suspend)
{
    if (!pp_screen_is_possible())
        return NULL;
    setlocale(LC_CTYPE, "C.UTF-8"); /* Like all our output, whatever the environment says. */
    struct sigaction on_suspend;
    sigaction(SIGTSTP, NULL, &on_suspend);
    SCREEN *terminal = pp_terminfo_open();
    if (!terminal)
        return NULL;
    struct pp_screen *screen = pp_alloc(sizeof *screen);
    screen->terminal = terminal;
    screen->on_suspend = on_suspend.sa_handler;
    screen->on_quit = signal(SIGQUIT, SIG_IGN); /* Ctrl-\ would leave the terminal as it is now. */
    cbreak();
    noecho();
    curs_set(0);
    nodelay(stdscr, true);
    keypad(stdscr, true);
    struct termios modes;
    if (!may_suspend && !tcgetattr(STDIN_FILENO, &modes)) {
        signal(SIGTSTP, SIG_IGN);
        modes.c_cc[VSUSP] = _POSIX_VDISABLE; /* Or a launched command alone would stop. */
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
    return screen;
}

static void draw_line(int y, const char *text, attr_t style)
{
    mvhline(y, 0, ' ' | style, COLS);
    attrset(style);
    /* ncurses would wrap what is too long. */
    mvaddnstr(y, 0, text, (int)pp_text_start_in_columns(text, COLS));
    attrset(A_NORMAL);
}

void pp_screen_draw(const struct pp_live *live, const char *title, const char *footer)
{
    PP_AUTO(pp_drop_memory) char *text = NULL;
    size_t size;
    FILE *out = pp_open_memory(&text, &size);
    pp_live_print(live, out, title, LINES - PP_LIVE_HEADING_LINES - 1, COLS);
    pp_close_memory(out);
    erase();
    char *rest = text;
    for (int y = 0; y < LINES - 1 && rest && *rest; y++)
        draw_line(y, strsep(&rest, "\n"),
                  !y                               ? A_BOLD
                  : y == PP_LIVE_HEADING_LINES - 1 ? A_REVERSE
                                                   : A_NORMAL);
    PP_AUTO(pp_drop_memory) char *scrubbed = pp_text_scrub(footer);
    draw_line(LINES - 1, scrubbed, A_REVERSE);
    refresh();
}

int pp_screen_key(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};
    if (poll(&input, 1, 0) > 0)
        return 'q';
    int key = getch();
    return key == ERR ? PP_KEY_NONE : key;
}

void pp_screen_close(struct pp_screen **screen)
{
    if (!*screen)
        return;
    endwin();
    delscreen((*screen)->terminal);
    signal(SIGQUIT, (*screen)->on_quit);
    signal(SIGTSTP, (*screen)->on_suspend);
    free(*screen);
    *screen = NULL;
}
