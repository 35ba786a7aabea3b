#include "upload/pyroscope.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/json.h"
#include "base/setting.h"
#include "base/text.h"
#include "push.pb-c.h"
#include "upload/pieces.h"
#include "upload/wire.h"

#define PUSH_PATH "/push.v1.PusherService/Push"

/* The server's default limits. It adds a few labels of its own to a series, which may have 30. */
enum { MAX_LABELS = 27, MAX_NAME_BYTES = 1024, MAX_VALUE_BYTES = 2048 };
static const struct pp_piece_rules rules = {
    .bytes = 1 << 20, /* Half of the burst of its rate limit, which all senders share. */
    .samples = 16000,
    .depth = 1000,
    .oldest = 600 * PP_SECOND, /* It refuses a profile that started an hour ago. */
};

struct pp_pyroscope {
    char *url, *identity, *tenant_header;
    char *user; /* With it the secret is a password, and without it a bearer token. */
    char *secret, *secret_file;
};

static bool check_secret(const struct pp_pyroscope *pyroscope, const char *secret,
                         struct pp_error *error)
{
    if (pyroscope->user ? *secret && !strpbrk(secret, "\r\n") : pp_text_is_word(secret))
        return true;
    return pp_fail(error, PP_ERROR_INPUT, "%s must hold %s, and nothing else",
                   pyroscope->secret_file ? pyroscope->secret_file : "the variable",
                   pyroscope->user ? "the password on one line" : "the token as one word");
}

/* A file is read for each upload, so that a secret can be rotated; while it is unusable, as it may
 * be in the middle of that, the last secret stays. */
static bool read_secret(struct pp_pyroscope *pyroscope, struct pp_error *error)
{
    PP_AUTO(pp_drop_memory) char *secret = pp_setting_file(pyroscope->secret_file, error);
    if (!secret) /* The path is not repeated: it may be the secret, typed in the wrong place. */
        return pp_error_wrap(error,
                             "cannot read the %s file (the secret itself would go in "
                             "PYPROF_PYROSCOPE_%s)",
                             pyroscope->user ? "password" : "token",
                             pyroscope->user ? "PASSWORD" : "TOKEN");
    if (!check_secret(pyroscope, secret, error))
        return false;
    free(pyroscope->secret);
    pyroscope->secret = pp_strdup(secret);
    return true;
}

static bool find_secret(struct pp_pyroscope *pyroscope, const struct pp_pyroscope_options *options,
                        struct pp_error *error)
{
    bool has_password = options->password || options->password_file;
    if ((options->user || has_password) && (options->token || options->token_file))
        return pp_fail(error, PP_ERROR_INPUT, "give a user and a password, or a token, not both");
    if (!options->user != !has_password)
        return pp_fail(error, PP_ERROR_INPUT,
                       "give both --pyroscope-user and a password, in PYPROF_PYROSCOPE_PASSWORD or "
                       "--pyroscope-password-file");
    if (options->user && strchr(options->user, ':'))
        return pp_fail(error, PP_ERROR_INPUT,
                       "--pyroscope-user takes only the name; give the password in "
                       "PYPROF_PYROSCOPE_PASSWORD or --pyroscope-password-file");
    pyroscope->user = options->user ? pp_text_trim(options->user) : NULL;
    const char *file = options->user ? options->password_file : options->token_file;
    const char *secret = options->user ? options->password : options->token;
    if (file) {
        pyroscope->secret_file = pp_strdup(file);
        return read_secret(pyroscope, error);
    }
    pyroscope->secret = secret ? pp_text_trim(secret) : NULL;
    return !secret || check_secret(pyroscope, pyroscope->secret, error);
}

struct pp_pyroscope *pp_pyroscope_new(const struct pp_pyroscope_options *options,
                                      struct pp_error *error)
{
    struct pp_pyroscope *pyroscope = pp_alloc(sizeof *pyroscope);
    PP_AUTO(pp_drop_memory) char *tenant = pp_text_trim(options->tenant ? options->tenant : "");
    if ((*tenant && !pp_text_is_word(tenant) &&
         !pp_fail(error, PP_ERROR_INPUT, "the tenant must be one word of ASCII")) ||
        !pp_wire_check_url(options->url, error) || !find_secret(pyroscope, options, error)) {
        pp_error_wrap(error, "pyroscope");
        pp_pyroscope_free(pyroscope);
        return NULL;
    }
    pyroscope->url =
        pp_wire_join_url(options->url, strstr(options->url, PUSH_PATH) ? "" : PUSH_PATH);
    pyroscope->tenant_header = *tenant ? pp_format("X-Scope-OrgID: %s", tenant) : NULL;
    pyroscope->identity =
        pp_format("%s\n%s\n%s", pyroscope->url, tenant, pyroscope->user ? pyroscope->user : "");
    return pyroscope;
}

void pp_pyroscope_free(struct pp_pyroscope *pyroscope)
{
    if (!pyroscope)
        return;
    free(pyroscope->url);
    free(pyroscope->identity);
    free(pyroscope->tenant_header);
    free(pyroscope->user);
    free(pyroscope->secret);
    free(pyroscope->secret_file);
    free(pyroscope);
}

/* What follows "Basic" or "Bearer"; NULL without a secret. */
static char *credential(struct pp_pyroscope *pyroscope)
{
    struct stat status;
    struct pp_error ignored;
    /* A pipe, as from a shell's <(...), has only one secret to give. */
    if (pyroscope->secret_file && !stat(pyroscope->secret_file, &status) && S_ISREG(status.st_mode))
        read_secret(pyroscope, &ignored);
    if (!pyroscope->user)
        return pyroscope->secret ? pp_strdup(pyroscope->secret) : NULL;
    PP_AUTO(pp_drop_memory) char *pair = pp_format("%s:%s", pyroscope->user, pyroscope->secret);
    return pp_wire_base64(pair, strlen(pair));
}

/* A parcel's address is its series' labels. */
static struct pp_bytes pack_request(const struct pp_parcel *parcel)
{
    Push__Label labels[MAX_LABELS], *label_list[MAX_LABELS];
    Push__Sample sample = PUSH__SAMPLE__INIT, *sample_list[] = {&sample};
    Push__Series series = PUSH__SERIES__INIT, *series_list[] = {&series};
    Push__Request request = PUSH__REQUEST__INIT;
    json_object_object_foreach(parcel->address, name, value)
    {
        if (series.n_labels == MAX_LABELS || !json_object_is_type(value, json_type_string))
            continue;
        Push__Label *label = label_list[series.n_labels] = &labels[series.n_labels];
        series.n_labels++;
        push__label__init(label);
        label->name = name;
        label->value = (char *)json_object_get_string(value);
    }
    sample.raw_profile = (ProtobufCBinaryData){parcel->size, (uint8_t *)parcel->pprof};
    series.labels = label_list;
    series.samples = sample_list;
    request.series = series_list;
    request.n_series = series.n_samples = 1;
    char *packed = pp_alloc(push__request__get_packed_size(&request));
    return (struct pp_bytes){packed, push__request__pack(&request, (uint8_t *)packed)};
}

static struct pp_outcome deliver(void *context, struct pp_http *http,
                                 const struct pp_parcel *parcel)
{
    struct pp_pyroscope *pyroscope = context;
    PP_AUTO(pp_drop_memory) char *proof = credential(pyroscope);
    const char *scheme = pyroscope->user ? "Basic" : "Bearer";
    PP_AUTO(pp_drop_memory)
    char *authorization = proof ? pp_format("Authorization: %s %s", scheme, proof) : NULL;
    struct pp_bytes body = pack_request(parcel);
    const struct pp_request request = {
        .method = "POST",
        .url = pyroscope->url,
        .headers = {"Content-Type: application/proto", "Connect-Protocol-Version: 1",
                    pyroscope->tenant_header, authorization},
        .body = body.data,
        .size = body.size,
        .secrets = {proof, pyroscope->secret},
        .timeout = 30 * PP_SECOND,
    };
    PP_AUTO(pp_response_drop) struct pp_response response = pp_http_send(http, &request);
    free(body.data);
    return response.outcome;
}

struct pp_destination pp_pyroscope_destination(struct pp_pyroscope *pyroscope)
{
    return (struct pp_destination){"pyroscope", pyroscope->identity, deliver, pyroscope};
}

/* [a-zA-Z_][a-zA-Z0-9_]*, and not one of the server's own, which start with two underscores. */
static char *label_name(const char *key)
{
    char *name =
        pp_format("%s%.*s", isdigit((unsigned char)*key) ? "_" : "", MAX_NAME_BYTES - 1, key);
    for (char *at = name; *at; at++)
        if (*at & 0x80 || !isalnum(*at))
            *at = '_';
    size_t underscores = strspn(name, "_");
    if (underscores > 1)
        memmove(name, name + underscores - 1, strlen(name + underscores - 1) + 1);
    return name;
}

static json_object *series_labels(const struct pp_series *series, const char *profile_name)
{
    json_object *labels = json_object_new_object();
    pp_json_add_given(labels, "__name__", profile_name);
    pp_json_add_cut(labels, "service_name", series->service, MAX_VALUE_BYTES);
    pp_json_add_cut(labels, "version", series->version, MAX_VALUE_BYTES);
    for (size_t i = series->label_count; i-- && json_object_object_length(labels) < MAX_LABELS;) {
        PP_AUTO(pp_drop_memory) char *name = label_name(series->labels[i].key);
        if (*name && !json_object_object_get(labels, name))
            pp_json_add_cut(labels, name, series->labels[i].value, MAX_VALUE_BYTES);
    }
    return labels;
}

void pp_pyroscope_submit(struct pp_courier *courier, const struct pp_series *series,
                         const struct pp_profile *profile)
{
    static const struct {
        const char *type, *name;
    } kinds[] = {{"cpu", "process_cpu"}, {"wall", "wall"}, {"task", "task"}};
    for (size_t i = 0; i < PP_COUNT(kinds); i++) {
        int type = pp_profile_find_type(profile, kinds[i].type);
        if (type < 0 || pp_profile_total(profile, type) <= 0)
            continue;
        PP_JSON labels = series_labels(series, kinds[i].name);
        PP_AUTO(pp_pieces_drop)
        struct pp_bytes *pieces = pp_pieces_cut(profile, kinds[i].type, &rules);
        PP_EACH (piece, pieces)
            pp_courier_add(courier, &(struct pp_parcel){labels, piece->data, piece->size});
    }
}
