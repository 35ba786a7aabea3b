/* A command's options with those of its argp children, as one list. */
#pragma once

#include <argp.h>
#include <stdbool.h>

struct listed_option {
    const struct argp_option *option;
    const struct argp *owner;
};

/* An stb_ds array, by group as in --help. The caller frees it. */
struct listed_option *option_list(const struct argp *argp, bool with_hidden);

bool option_has_letter(const struct argp_option *option);

/* What --help says of it. The caller frees it. */
char *option_help(const struct listed_option *listed);
