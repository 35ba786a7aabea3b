/* A value of any sample type, as a person reads it. */
#pragma once

#include "base/text.h"

/* Times and sizes get a fitting unit; anything else is a bare number. */
struct pp_short_text pp_amount_text(double value, const char *unit);
