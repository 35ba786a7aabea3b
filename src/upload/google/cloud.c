#include "upload/google/cloud.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/setting.h"
#include "base/text.h"
#include "upload/google/auth.h"
#include "upload/pieces.h"
#include "upload/wire.h"

#define API_URL "https://cloudprofiler.googleapis.com"

enum {
    MAX_TARGET_BYTES = 255,
    MAX_NAME_BYTES = 63,
    MAX_VALUE_BYTES = 512,
    MAX_PLACE_BYTES = 128,   /* Of a zone, an instance or a version. */
    MAX_LABELS_BYTES = 1024, /* The deployment's and the profile's together. */
};

/* The API states no limit, and gRPC's usual one is 4 MiB. An order takes one profile. */
static const struct pp_piece_rules rules = {.bytes = 4000000, .depth = 1000, .with_counts = true};

struct pp_cloud {
    struct pp_google_credentials *credentials;
    struct pp_google_token token;
    char *api_url, *identity;
    char *project, *zone, *instance; /* The metadata server fills in those that are NULL. */
    bool located;
};

static bool is_project_id(const char *text)
{
    return islower((unsigned char)*text) && strlen(text) <= MAX_NAME_BYTES &&
           !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-:.")];
}

static bool configure(struct pp_cloud *cloud, const struct pp_cloud_options *options,
                      struct pp_error *error)
{
    const char *api_url = options->api_url ? options->api_url : API_URL;
    if (!pp_wire_check_url(api_url, error) ||
        !(cloud->credentials = pp_google_credentials_load(options->token_url, error)))
        return false;
    const char *projects[] = {options->project, pp_variable("GOOGLE_CLOUD_PROJECT"),
                              pp_variable("GCLOUD_PROJECT"), pp_google_project(cloud->credentials)};
    for (size_t i = 0; i < PP_COUNT(projects) && !cloud->project; i++)
        cloud->project = projects[i] ? pp_text_trim(projects[i]) : NULL;
    if (cloud->project && !is_project_id(cloud->project))
        return pp_fail(error, PP_ERROR_INPUT,
                       "'%s' is not a project's id; give the id, not the name or the number",
                       cloud->project);
    cloud->api_url = pp_wire_join_url(api_url, "/v2");
    cloud->zone = options->zone ? pp_text_trim(options->zone) : NULL;
    cloud->identity = pp_format("%s\n%s\n%s", cloud->api_url, cloud->project ? cloud->project : "",
                                pp_google_account(cloud->credentials));
    return true;
}

struct pp_cloud *pp_cloud_new(const struct pp_cloud_options *options, struct pp_error *error)
{
    struct pp_cloud *cloud = pp_alloc(sizeof *cloud);
    if (configure(cloud, options, error))
        return cloud;
    pp_error_wrap(error, "cloud-profiler");
    pp_cloud_free(cloud);
    return NULL;
}

void pp_cloud_free(struct pp_cloud *cloud)
{
    if (!cloud)
        return;
    pp_google_credentials_free(cloud->credentials);
    free(cloud->token.text);
    free(cloud->api_url);
    free(cloud->identity);
    free(cloud->project);
    free(cloud->zone);
    free(cloud->instance);
    free(cloud);
}

/* Small letters, digits and, inside, `marks`; anything else becomes a hyphen. */
static char *bend_name(const char *text, const char *marks, size_t limit)
{
    char *name = pp_alloc(limit + 1);
    size_t length = 0, end = 0;
    for (; *text && length < limit; text++) {
        if (!(*text & 0x80) && isalnum(*text)) {
            name[length++] = tolower(*text);
            end = length;
        } else if (length) {
            name[length++] = strchr(marks, *text) ? *text : '-';
        }
    }
    name[end] = 0;
    return name;
}

char *pp_cloud_describe(const struct pp_series *series)
{
    PP_JSON description = json_object_new_object();
    PP_AUTO(pp_drop_memory) char *target = bend_name(series->service, "_.", MAX_TARGET_BYTES);
    pp_json_add_given(description, "target", *target ? target : "python");
    pp_json_add_cut(description, "version", series->version, MAX_PLACE_BYTES);
    json_object *labels = pp_json_add_object(description, "labels");
    for (size_t i = 0; i < series->label_count; i++) {
        PP_AUTO(pp_drop_memory) char *name = bend_name(series->labels[i].key, "", MAX_NAME_BYTES);
        if (*name)
            pp_json_add_cut(labels, name, series->labels[i].value, MAX_VALUE_BYTES);
    }
    return pp_strdup(pp_json_line(description));
}

void pp_cloud_submit(struct pp_courier *courier, const char *series, const char *type,
                     const char *name, const struct pp_profile *profile)
{
    int64_t milliseconds = MAX(profile->duration / PP_MILLISECOND, 1);
    PP_AUTO(pp_drop_memory)
    char *duration =
        pp_format("%" PRId64 ".%03" PRId64 "s", milliseconds / 1000, milliseconds % 1000);
    PP_JSON address = pp_json_parse(series, strlen(series));
    pp_json_add_given(address, "name", name);
    pp_json_add_given(address, "profileType", strcmp(type, "cpu") ? "WALL" : "CPU");
    pp_json_add_given(address, "duration", duration);
    PP_AUTO(pp_pieces_drop) struct pp_bytes *pieces = pp_pieces_cut(profile, type, &rules);
    pp_courier_add(courier, &(struct pp_parcel){address, pieces->data, pieces->size});
}

static bool locate(struct pp_cloud *cloud, struct pp_http *http, struct pp_outcome *outcome)
{
    const struct {
        const char *key;
        char **value;
    } facts[] = {{"project/project-id", &cloud->project},
                 {"instance/zone", &cloud->zone},
                 {"instance/name", &cloud->instance}};
    for (size_t i = 0; i < PP_COUNT(facts); i++)
        if (!*facts[i].value &&
            !pp_google_metadata(cloud->credentials, http, facts[i].key, facts[i].value, outcome))
            return false;
    cloud->located = cloud->project && is_project_id(cloud->project);
    if (cloud->located)
        return true;
    free(cloud->project);
    cloud->project = NULL;
    return pp_outcome_set(outcome, PP_MISCONFIGURED,
                          "the project is unknown; give --cloud-project or GOOGLE_CLOUD_PROJECT");
}

static bool prepare(struct pp_cloud *cloud, struct pp_http *http, struct pp_outcome *outcome)
{
    return pp_google_token_refresh(&cloud->token, cloud->credentials, http, outcome) &&
           (cloud->located || locate(cloud, http, outcome));
}

/* A request's body, so far with the deployment alone. Replicas must have the same one. */
static json_object *new_body(const struct pp_cloud *cloud, json_object *series)
{
    json_object *body = json_object_new_object();
    json_object *deployment = pp_json_add_object(body, "deployment");
    pp_json_add_given(deployment, "projectId", cloud->project);
    pp_json_add_given(deployment, "target", pp_json_text(series, "target"));
    json_object *labels = pp_json_add_object(deployment, "labels");
    pp_json_add_given(labels, "language", "python");
    pp_json_add_given(labels, "version", pp_json_text(series, "version"));
    pp_json_add_cut(labels, "zone", cloud->zone ? basename(cloud->zone) : NULL, MAX_PLACE_BYTES);
    return body;
}

static size_t labels_size(json_object *labels)
{
    size_t size = 0;
    json_object_object_foreach(labels, name, value)
    {
        size += strlen(name) + json_object_get_string_len(value);
    }
    return size;
}

static void add_profile_labels(const struct pp_cloud *cloud, json_object *body, json_object *series)
{
    json_object *shared =
        json_object_object_get(json_object_object_get(body, "deployment"), "labels");
    json_object *labels = pp_json_add_object(body, "labels");
    json_object *given = json_object_object_get(series, "labels");
    pp_json_add_cut(labels, "instance", cloud->instance, MAX_PLACE_BYTES);
    if (!json_object_is_type(given, json_type_object))
        return;
    json_object_object_foreach(given, name, value)
    {
        size_t size = strlen(name) + json_object_get_string_len(value);
        if (!json_object_object_get(shared, name) &&
            labels_size(shared) + labels_size(labels) + size <= MAX_LABELS_BYTES)
            pp_json_add_given(labels, name, pp_json_text(given, name));
    }
}

static struct pp_http_call *begin_call(const struct pp_cloud *cloud, struct pp_http *http,
                                       const char *method, const char *path, json_object *body,
                                       int64_t timeout)
{
    const char *quota = pp_google_quota_project(cloud->credentials), *text = pp_json_line(body);
    PP_AUTO(pp_drop_memory) char *url = pp_format("%s/%s", cloud->api_url, path);
    PP_AUTO(pp_drop_memory) char *bearer = pp_format("Authorization: Bearer %s", cloud->token.text);
    PP_AUTO(pp_drop_memory)
    char *payer = quota ? pp_format("x-goog-user-project: %s", quota) : NULL;
    const struct pp_request request = {
        .method = method,
        .url = url,
        /* Version 2 of the errors is the one with the retry delay. */
        .headers = {"Content-Type: application/json", "x-goog-api-format-version: 2", bearer,
                    payer},
        .body = text,
        .size = strlen(text),
        .secrets = {cloud->token.text},
        .timeout = timeout,
    };
    return pp_http_begin(http, &request);
}

/* A token can be revoked or lapse early. That is no fault of a profile, so it is not a refusal. */
static void notice_bad_token(struct pp_cloud *cloud, struct pp_outcome *outcome)
{
    if (outcome->status == 401) {
        cloud->token.renew_at = 0;
        outcome->verdict = PP_MISCONFIGURED;
    }
}

static struct pp_outcome upload(struct pp_cloud *cloud, struct pp_http *http,
                                const struct pp_parcel *parcel, const char *name)
{
    struct pp_outcome outcome;
    if (!prepare(cloud, http, &outcome))
        return outcome;
    PP_JSON body = new_body(cloud, parcel->address);
    add_profile_labels(cloud, body, parcel->address);
    pp_json_add_given(body, "name", name);
    pp_json_add_given(body, "profileType", pp_json_text(parcel->address, "profileType"));
    pp_json_add_given(body, "duration", pp_json_text(parcel->address, "duration"));
    PP_AUTO(pp_drop_memory) char *bytes = pp_wire_base64(parcel->pprof, parcel->size);
    pp_json_add_given(body, "profileBytes", bytes);
    PP_AUTO(pp_drop_memory)
    char *offline = pp_format("projects/%s/profiles:createOffline", cloud->project);
    struct pp_http_call *call = begin_call(cloud, http, name ? "PATCH" : "POST",
                                           name ? name : offline, body, 30 * PP_SECOND);
    PP_AUTO(pp_response_drop) struct pp_response response = pp_http_await(http, call);
    notice_bad_token(cloud, &response.outcome);
    return response.outcome;
}

static struct pp_outcome deliver(void *context, struct pp_http *http,
                                 const struct pp_parcel *parcel)
{
    const char *name = pp_json_text(parcel->address, "name");
    if (name && !pp_is_cloud_profile_name(name))
        name = NULL;
    struct pp_outcome outcome = upload(context, http, parcel, name);
    if (outcome.status == 401)
        outcome = upload(context, http, parcel, name);
    if (outcome.status == 404 && name) /* After an outage, the server may not know its order. */
        outcome = upload(context, http, parcel, NULL);
    return outcome;
}

struct pp_destination pp_cloud_destination(struct pp_cloud *cloud)
{
    return (struct pp_destination){"cloud-profiler", cloud->identity, deliver, cloud};
}

struct pp_http_call *pp_cloud_begin_poll(struct pp_cloud *cloud, struct pp_http *http,
                                         const char *series, struct pp_outcome *outcome)
{
    if (!prepare(cloud, http, outcome))
        return NULL;
    PP_JSON description = pp_json_parse(series, strlen(series));
    PP_JSON body = new_body(cloud, description);
    json_object_object_add(body, "profileType", json_tokener_parse("[\"CPU\", \"WALL\"]"));
    PP_AUTO(pp_drop_memory) char *path = pp_format("projects/%s/profiles", cloud->project);
    return begin_call(cloud, http, "POST", path, body, 3610 * PP_SECOND);
}

struct pp_outcome pp_cloud_end_poll(struct pp_cloud *cloud, struct pp_http *http,
                                    struct pp_http_call *call, struct pp_wanted_profile *wanted)
{
    PP_AUTO(pp_response_drop) struct pp_response response = pp_http_end(http, call);
    notice_bad_token(cloud, &response.outcome);
    if (response.outcome.verdict == PP_ACCEPTED &&
        !pp_reply_wanted_profile(response.body, response.size, wanted))
        pp_outcome_set(&response.outcome, PP_TRY_AGAIN,
                       "the server's answer asks for neither a CPU nor a WALL profile");
    return response.outcome;
}
