/* An argp child with no input: it answers py-spy's options with what to use in their place. */
#pragma once

#include <argp.h>

extern const struct argp py_spy_argp;
