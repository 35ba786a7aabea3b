#include "cmd/options/destinations.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "cmd/messages.h"
#include "upload/wire.h"

/* With what the agent and the destinations add, these stay inside both services' limits. */
enum { MAX_LABELS = 16, MAX_KEY_BYTES = 63, MAX_VALUE_BYTES = 512, MAX_CLOUD_LABELS_BYTES = 600 };

enum {
    KEY_CLOUD_PROFILER = 0x100,
    KEY_CLOUD_PROJECT,
    KEY_CLOUD_ZONE,
    KEY_CLOUD_API_URL,
    KEY_CLOUD_TOKEN_URL,
    KEY_PYROSCOPE,
    KEY_TENANT,
    KEY_USER,
    KEY_PASSWORD_FILE,
    KEY_TOKEN_FILE,
    KEY_SERVICE,
    KEY_SERVICE_VERSION,
    KEY_LABEL,
    KEY_CA_FILE,
    KEY_SPOOL_DIR,
    KEY_SPOOL_SIZE,
};

static const char *keep(struct destination_options *options, char *text)
{
    arrput(options->owned, text);
    return text;
}

/* NULL for none or a blank one. */
static const char *trimmed(struct destination_options *options, const char *text)
{
    text = text ? keep(options, pp_text_trim(text)) : "";
    return *text ? text : NULL;
}

static const char *parse_url(struct argp_state *state, const char *option, const char *argument)
{
    struct pp_error error;
    const char *url = keep(state->input, pp_text_trim(argument));
    if (!pp_wire_check_url(url, &error))
        argp_error(state, "%s: %s", option, error.message);
    return url;
}

static void parse_label(struct argp_state *state, const char *argument)
{
    struct destination_options *options = state->input;
    const char *equals = strchr(argument, '=');
    PP_AUTO(pp_drop_memory) char *key = pp_format("%.*s", (int)strcspn(argument, "="), argument);
    struct pp_series_label label = {trimmed(options, key),
                                    equals ? trimmed(options, equals + 1) : NULL};
    if (!equals || !label.key || !pp_text_is_word(label.key) || strlen(label.key) > MAX_KEY_BYTES)
        argp_error(state, "--label takes KEY=VALUE, with a word of at most %d letters as the key",
                   MAX_KEY_BYTES);
    else if (!strncmp(label.key, "__", 2) || !strcmp(label.key, "service_name"))
        argp_error(state, "the label '%s' is reserved; name the service with --service", label.key);
    else if (label.value && strlen(label.value) > MAX_VALUE_BYTES)
        argp_error(state, "the label '%s' is longer than %d bytes", label.key, MAX_VALUE_BYTES);
    else if (label.value) /* Kubernetes passes a pod's missing label as an empty one. */
        arrput(options->labels, label);
}

static const char *from_variables(struct destination_options *options, const char *first,
                                  const char *second)
{
    const char *value = trimmed(options, getenv(first));
    return value ? value : trimmed(options, getenv(second));
}

static void complete(struct argp_state *state)
{
    struct destination_options *options = state->input;
    struct pp_upload_options *upload = &options->upload;
    upload->spool = upload->cloud.online = options->continuous;
    upload->log = report_line;
    upload->pyroscope.password = trimmed(options, getenv("PYPROF_PYROSCOPE_PASSWORD"));
    upload->pyroscope.token = trimmed(options, getenv("PYPROF_PYROSCOPE_TOKEN"));
    if (!upload->cloud.api_url)
        upload->cloud.api_url = trimmed(options, getenv("PYPROF_CLOUD_API_URL"));
    if (!upload->cloud.token_url)
        upload->cloud.token_url = trimmed(options, getenv("PYPROF_CLOUD_TOKEN_URL"));
    if (!upload->pyroscope.url && (upload->pyroscope.tenant || upload->pyroscope.user ||
                                   upload->pyroscope.password_file || upload->pyroscope.token_file))
        argp_error(state, "the --pyroscope-... options need --pyroscope URL");
    if (!upload->cloud.enabled && (upload->cloud.project || upload->cloud.zone))
        argp_error(state, "--cloud-project and --cloud-zone need --cloud-profiler");

    struct pp_series *series = &options->series;
    if (!series->service)
        series->service = from_variables(options, "GAE_SERVICE", "K_SERVICE");
    if (!series->version)
        series->version = from_variables(options, "GAE_VERSION", "K_REVISION");
    series->labels = options->labels;
    series->label_count = arrlenu(options->labels);
    size_t bytes = 0;
    PP_EACH (label, options->labels)
        bytes += strlen(label->key) + strlen(label->value);
    if (series->label_count > MAX_LABELS)
        argp_error(state, "give at most %d labels", MAX_LABELS);
    if (upload->cloud.enabled && bytes > MAX_CLOUD_LABELS_BYTES)
        argp_error(state, "for Cloud Profiler, labels may have %d bytes in all; these have %zu",
                   MAX_CLOUD_LABELS_BYTES, bytes);
}

static const char **text_setting(struct destination_options *options, int key)
{
    struct pp_upload_options *upload = &options->upload;
    const struct {
        int key;
        const char **place;
    } settings[] = {
        {KEY_CLOUD_PROJECT, &upload->cloud.project},
        {KEY_CLOUD_ZONE, &upload->cloud.zone},
        {KEY_TENANT, &upload->pyroscope.tenant},
        {KEY_USER, &upload->pyroscope.user},
        {KEY_PASSWORD_FILE, &upload->pyroscope.password_file},
        {KEY_TOKEN_FILE, &upload->pyroscope.token_file},
        {KEY_SERVICE, &options->series.service},
        {KEY_SERVICE_VERSION, &options->series.version},
        {KEY_CA_FILE, &upload->ca_file},
    };
    for (size_t i = 0; i < PP_COUNT(settings); i++)
        if (settings[i].key == key)
            return settings[i].place;
    return NULL;
}

static error_t parse_destination(int key, char *argument, struct argp_state *state)
{
    struct destination_options *options = state->input;
    struct pp_upload_options *upload = &options->upload;
    switch (key) {
    case KEY_CLOUD_PROFILER:
        upload->cloud.enabled = true;
        return 0;
    case KEY_CLOUD_API_URL:
        upload->cloud.api_url = parse_url(state, "--cloud-api-url", argument);
        return 0;
    case KEY_CLOUD_TOKEN_URL:
        upload->cloud.token_url = parse_url(state, "--cloud-token-url", argument);
        return 0;
    case KEY_PYROSCOPE:
        upload->pyroscope.url = parse_url(state, "--pyroscope", argument);
        return 0;
    case KEY_LABEL:
        parse_label(state, argument);
        return 0;
    case ARGP_KEY_END:
        complete(state);
        return 0;
    default:
        if (!text_setting(options, key))
            return ARGP_ERR_UNKNOWN;
        *text_setting(options, key) = trimmed(options, argument);
        return 0;
    }
}

const struct argp destinations_argp = {
    .options =
        (const struct argp_option[]){
            {"service", KEY_SERVICE, "NAME", 0,
             "Upload under this name (default: GAE_SERVICE, K_SERVICE, or the program's)",
             GROUP_DESTINATIONS},
            {"service-version", KEY_SERVICE_VERSION, "VERSION", 0,
             "The service's version (default: GAE_VERSION or K_REVISION)", GROUP_DESTINATIONS},
            {"label", KEY_LABEL, "KEY=VALUE", 0, "Add this label to uploads; may be repeated",
             GROUP_DESTINATIONS},
            {"ca-file", KEY_CA_FILE, "FILE", 0,
             "Trust the certificate authorities in this PEM file", GROUP_DESTINATIONS},
            {"cloud-profiler", KEY_CLOUD_PROFILER, NULL, 0,
             "Upload to Google Cloud Profiler, with Application Default Credentials",
             GROUP_DESTINATIONS + 1},
            {"cloud-project", KEY_CLOUD_PROJECT, "ID", 0,
             "The project (default: GOOGLE_CLOUD_PROJECT, or that of the credentials)",
             GROUP_DESTINATIONS + 1},
            {"cloud-zone", KEY_CLOUD_ZONE, "ZONE", 0, "The zone (default: the metadata server's)",
             GROUP_DESTINATIONS + 1},
            {"cloud-api-url", KEY_CLOUD_API_URL, "URL", 0, "Use this in place of Google's API",
             GROUP_DESTINATIONS + 1},
            {"cloud-token-url", KEY_CLOUD_TOKEN_URL, "URL", 0,
             "Use this in place of Google's token endpoint", GROUP_DESTINATIONS + 1},
            {"pyroscope", KEY_PYROSCOPE, "URL", 0, "Upload to this Grafana Pyroscope server",
             GROUP_DESTINATIONS + 2},
            {"pyroscope-tenant", KEY_TENANT, "ID", 0, "The tenant, on a server that has several",
             GROUP_DESTINATIONS + 2},
            {"pyroscope-user", KEY_USER, "NAME", 0, "The user, for basic authentication",
             GROUP_DESTINATIONS + 2},
            {"pyroscope-password-file", KEY_PASSWORD_FILE, "FILE", 0,
             "Read that user's password here (or set PYPROF_PYROSCOPE_PASSWORD)",
             GROUP_DESTINATIONS + 2},
            {"pyroscope-token-file", KEY_TOKEN_FILE, "FILE", 0,
             "Read a bearer token here (or set PYPROF_PYROSCOPE_TOKEN)", GROUP_DESTINATIONS + 2},
            {0},
        },
    .parser = parse_destination,
};

static error_t parse_spool(int key, char *argument, struct argp_state *state)
{
    struct destination_options *options = state->input;
    if (key == KEY_SPOOL_DIR)
        options->upload.spool_dir = argument;
    else if (key == KEY_SPOOL_SIZE)
        options->upload.spool_size = parse_size(argument, state);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp spool_argp = {
    .options =
        (const struct argp_option[]){
            {"spool-dir", KEY_SPOOL_DIR, "DIR", 0,
             "Keep unsent uploads under DIR (default: TMPDIR, or /var/tmp)",
             GROUP_DESTINATIONS + 3},
            {"spool-size", KEY_SPOOL_SIZE, "SIZE", 0,
             "Keep at most this much for each destination (default 64M)", GROUP_DESTINATIONS + 3},
            {0},
        },
    .parser = parse_spool,
};

void destinations_drop(struct destination_options *options)
{
    PP_EACH (text, options->owned)
        free(*text);
    arrfree(options->owned);
    arrfree(options->labels);
}
