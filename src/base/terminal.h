/* What a descriptor can show. */
#pragma once

#include <stdbool.h>

/* A terminal that understands escape sequences. */
bool pp_terminal_is_capable(int fd);

/* A capable terminal, and NO_COLOR is unset or empty. */
bool pp_terminal_wants_colour(int fd);

/* Whether a shell has given our terminal to another job. */
bool pp_terminal_in_background(int fd);

/* 0 if it is no terminal. */
int pp_terminal_columns(int fd);
