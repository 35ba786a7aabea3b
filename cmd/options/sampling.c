#include "cmd/options/sampling.h"

#include "base/resource.h"

#define DEFAULT_RATE 100
#define HIGHEST_RATE 10000

enum { KEY_PAUSE = 0x100, KEY_TASKS };

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct pp_sampler_options *sampling = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        sampling->rate = DEFAULT_RATE;
        return 0;
    case 'r':
        if (!(sampling->rate = parse_count(argument, HIGHEST_RATE)))
            argp_error(state, "--rate takes a whole number from 1 to %d, not '%s'", HIGHEST_RATE,
                       argument);
        return 0;
    case 'd':
        sampling->duration = parse_duration(argument, state);
        return 0;
    case 'n':
        sampling->stops.native = true;
        return 0;
    case KEY_PAUSE:
        sampling->stops.pause = true;
        return 0;
    case KEY_TASKS:
        sampling->tasks = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp frames_argp = {
    .options =
        (const struct argp_option[]){
            {"native", 'n', NULL, 0,
             "Add C, C++ and Rust frames; stops a running thread briefly for each sample",
             GROUP_SAMPLING},
            {"pause", KEY_PAUSE, NULL, 0,
             "Stop a running thread briefly where pyprof may not use its core", GROUP_SAMPLING},
            {"tasks", KEY_TASKS, NULL, 0, "Also show every asyncio task, and what it awaits",
             GROUP_SAMPLING},
            {0},
        },
    .parser = parse_option,
};

const struct argp rate_argp = {
    .options =
        (const struct argp_option[]){
            {"rate", 'r', "HZ", 0,
             "Samples a second, 1 to " PP_TEXT_OF(HIGHEST_RATE) " (default " PP_TEXT_OF(
                 DEFAULT_RATE) ")",
             GROUP_SAMPLING},
            {0},
        },
    .parser = parse_option,
};

const struct argp duration_argp = {
    .options =
        (const struct argp_option[]){
            {"duration", 'd', "TIME", 0,
             "Stop after this long: seconds, or with a unit, as in 500ms, 2m or 1h",
             GROUP_SAMPLING},
            {0},
        },
    .parser = parse_option,
};
