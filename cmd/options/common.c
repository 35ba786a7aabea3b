#include "cmd/options/common.h"

#include <stdlib.h>
#include <string.h>

#include "base/quantity.h"

int parse_count(const char *text, int highest)
{
    char *end;
    long long number = strtoll(text, &end, 10);
    return end[strspn(end, " \t\r\n")] || number < 1 || number > highest ? 0 : (int)number;
}

int64_t parse_duration(const char *argument, const struct argp_state *state)
{
    struct pp_error error;
    int64_t duration = 0;
    if (!pp_parse_duration(argument, &duration, &error))
        argp_error(state, "%s", error.message);
    return duration;
}

int64_t parse_size(const char *argument, const struct argp_state *state)
{
    struct pp_error error;
    int64_t size = 0;
    if (!pp_parse_size(argument, &size, &error))
        argp_error(state, "%s", error.message);
    return size;
}
