/* A value as Python would print it, without running any of the target's code. */
#pragma once

#include "python/runtime.h"

/* A few hundred bytes at most, which the caller frees. "..." stands for what is left out.
 * Objects other than the common built-in ones read <TYPE at ADDRESS>. */
char *pp_repr(const struct pp_runtime *runtime, uint64_t object);

/* The shortest text that reads back as the same number, in the form of Python's repr. */
enum { PP_FLOAT_TEXT_SIZE = 32 };
void pp_repr_float(double value, char text[PP_FLOAT_TEXT_SIZE]);
