/* Formats that other tools read. Each holds one value type, and no value below 0. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "view/view.h"

bool pp_folded_write(const struct pp_view *view, FILE *out, struct pp_error *error);
bool pp_speedscope_write(const struct pp_view *view, FILE *out, struct pp_error *error);

/* Chrome's trace events. A timeline is laid out in wall time, or in task time if that is chosen. */
bool pp_trace_write(const struct pp_view *view, FILE *out, struct pp_error *error);
