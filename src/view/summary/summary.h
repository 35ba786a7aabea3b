/* What a person reads when a recording ends. */
#pragma once

#include "profile/profile.h"
#include "profile/quality.h"
#include "view/console.h"

struct pp_summary {
    const struct pp_profile *profile; /* With the value types of a recording. */
    struct pp_quality quality;
    int64_t target_throttled, own_throttled; /* By the CPU limits of their cgroups. */
    int rate;                                /* As asked for. */
    const char *path;                        /* Where the profile is; NULL if it is in no file. */
    const char *viewer;                      /* The command that opens that file. */
    bool is_pprof;                           /* So that a page can be made of it, */
    const char *page; /* unless this is one already, which `viewer` then opens instead. */
};

void pp_summary_print(const struct pp_console *console, const struct pp_summary *summary);

/* Only the notes on what hampered the sampling, if anything did. */
void pp_summary_print_quality(const struct pp_console *console, const struct pp_quality *quality);
