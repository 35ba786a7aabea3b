/* A flame graph as a picture, with tooltips and no script. With a base it is red and blue. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "view/view.h"

bool pp_svg_write(const struct pp_view *view, FILE *out, struct pp_error *error);
