/* A page that needs nothing but a browser: the files of assets/ around a profile's data. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "view/view.h"

bool pp_html_write(const struct pp_view *view, FILE *out, struct pp_error *error);
