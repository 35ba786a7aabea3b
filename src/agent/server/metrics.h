/* The agent's counters, in Prometheus's text format. */
#pragma once

#include <stdio.h>

#include "agent/archive.h"
#include "agent/recorder.h"
#include "upload/uploader.h"

struct pp_metric_sources {
    struct pp_recorder *recorder;
    const struct pp_archive *archive; /* Either of these may be NULL. */
    struct pp_uploader *uploader;
};

void pp_metrics_write(const struct pp_metric_sources *sources, FILE *out);
