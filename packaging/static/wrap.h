/* The static binary is made of the ordinary objects and of this folder, which stands in for what a
 * host's shared libraries would provide. The linker diverts the calls; the Makefile finds their
 * names by looking for WRAPS. */
#pragma once

/* After a declaration: calls to `function` from any other file arrive here. */
#define WRAPS(function) __asm__("__wrap_" #function)
/* After a declaration: this is the function that was diverted. */
#define ORIGINAL(function) __asm__("__real_" #function)
