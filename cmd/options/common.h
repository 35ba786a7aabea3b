/* What all option parsers share. Each shared group of options is an argp child, and its header
 * names the child's input. */
#pragma once

#include <argp.h>
#include <stdint.h>

#include "base/error.h"

/* The order of the sections in --help. */
enum { GROUP_TARGET = 1, GROUP_SAMPLING, GROUP_OUTPUT, GROUP_DESTINATIONS = 10 };

/* 0 unless `text` is a whole number from 1 to `highest`. */
int parse_count(const char *text, int highest);
/* These two end the program with wrong usage if the argument is none. */
int64_t parse_duration(const char *argument, const struct argp_state *state);
int64_t parse_size(const char *argument, const struct argp_state *state);
