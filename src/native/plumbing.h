/* What can be told about machine code from its name. */
#pragma once

#include <stdbool.h>

/* Whether a function only starts Python, passes a call on or manages the interpreter's objects. */
bool pp_is_plumbing(const char *name, bool in_interpreter);

bool pp_is_libc(const char *path);
bool pp_is_extension(const char *path);
