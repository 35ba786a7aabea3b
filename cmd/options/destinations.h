/* The options that say where profiles are uploaded, and under which name. */
#pragma once

#include "cmd/options/common.h"
#include "upload/uploader.h"

struct destination_options {
    /* Set before parsing, by a command that runs for long: it gets a spool, and takes orders. */
    bool continuous;
    struct pp_upload_options upload;
    /* From --service, --service-version and --label, or else from the variables that Google's agent
     * reads. `service` is NULL if nothing names it, and the command then picks a name. */
    struct pp_series series;
    struct pp_series_label *labels; /* The stb_ds array behind `series.labels`. */
    char **owned;                   /* Another, of the texts that the members above point to. */
};

extern const struct argp destinations_argp; /* struct destination_options */
extern const struct argp spool_argp;        /* The same; for a continuous command. */

static inline bool destinations_given(const struct destination_options *options)
{
    return options->upload.cloud.enabled || options->upload.pyroscope.url;
}

void destinations_drop(struct destination_options *options);
