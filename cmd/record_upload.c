#include "cmd/record_upload.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/resource.h"

#define DEFAULT_TIMEOUT (30 * PP_SECOND)
/* A sidecar may get only 2 s between SIGTERM and SIGKILL. */
#define GRACE (1800 * PP_MILLISECOND)

enum { KEY_TIMEOUT = 0x100, CHECK_INTERVAL_MS = 10 };

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct record_upload *upload = state->input;
    const struct destination_options *destinations = &upload->destinations;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &upload->destinations;
        upload->timeout = DEFAULT_TIMEOUT;
        return 0;
    case KEY_TIMEOUT:
        upload->timeout = parse_duration(argument, state);
        return 0;
    case ARGP_KEY_SUCCESS:
        if (destinations->labels && !destinations_given(destinations))
            argp_error(state, "--label is for uploads; add --pyroscope URL or --cloud-profiler");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp record_upload_argp = {
    .options =
        (const struct argp_option[]){
            {"upload-timeout", KEY_TIMEOUT, "TIME", 0,
             "Give up an upload after this long (default 30s)", GROUP_DESTINATIONS},
            {0},
        },
    .parser = parse_option,
    .children = (const struct argp_child[]){{.argp = &destinations_argp}, {0}},
};

bool record_upload_prepare(struct record_upload *upload, struct pp_error *error)
{
    return !destinations_given(&upload->destinations) ||
           (upload->uploader = pp_uploader_start(&upload->destinations.upload, error));
}

void record_upload_begin(struct record_upload *upload, const struct session *session,
                         const struct pp_profile *profile)
{
    if (!upload->uploader || !profile)
        return;
    PP_AUTO(pp_drop_memory) char *title = session_title(session);
    struct pp_series series = upload->destinations.series;
    if (!series.service)
        series.service = session->launched ? title : "python";
    pp_uploader_submit(upload->uploader, &series, profile);
    upload->begun = true;
}

static bool is_under_way(struct pp_uploader *uploader)
{
    struct pp_upload_counts counts[PP_MAX_DESTINATIONS];
    for (size_t i = pp_uploader_counts(uploader, counts); i--;)
        if (counts[i].queued)
            return true;
    return false;
}

bool record_upload_finish(struct record_upload *upload, struct session *session)
{
    if (!upload->begun)
        return true;
    int64_t deadline = pp_now() + upload->timeout;
    while (!session->terminated_at && pp_now() < deadline && is_under_way(upload->uploader))
        if (session_wait(session, -1, CHECK_INTERVAL_MS) == SESSION_INTERRUPTED)
            deadline = MIN(deadline, pp_now() + (session->terminated_at ? GRACE : 0));
    if (session->terminated_at)
        deadline = MIN(deadline, session->terminated_at + GRACE);
    bool complete = pp_uploader_stop(upload->uploader, deadline);

    struct pp_upload_counts counts[PP_MAX_DESTINATIONS];
    for (size_t i = 0, count = pp_uploader_counts(upload->uploader, counts); i < count; i++)
        if (!counts[i].drops)
            fprintf(stderr, "Uploaded to %s.\n", counts[i].destination);
    return complete;
}

void record_upload_drop(struct record_upload *upload)
{
    pp_uploader_drop(&upload->uploader);
    destinations_drop(&upload->destinations);
}
