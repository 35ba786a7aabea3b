/* A symbol's name for people. It takes SIGVTALRM for itself. */
#pragma once

/* As the source spells it: demangled, without parameters, versions or the compiler's suffixes.
 * The caller frees it. */
char *pp_readable_name(const char *symbol);
