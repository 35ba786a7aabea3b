#include "upload/google/auth.h"

#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/setting.h"
#include "base/text.h"
#include "upload/imports.h"
#include "upload/wire.h"

#define SCOPE "https://www.googleapis.com/auth/monitoring.write"
#define TOKEN_URL "https://oauth2.googleapis.com/token"
#define RENEWAL_MARGIN (225 * PP_SECOND)

enum { MAX_SIGNATURE_BYTES = 2048, ASSERTION_SECONDS = 3600 };

struct pp_google_credentials {
    json_object *file; /* NULL where the metadata server is the source. */
    EVP_PKEY *key;     /* Of a service account; NULL for a user. */
    char *token_url;
    char *metadata_url; /* NULL where there is no such server. */
    char *quota_project;
};

static char *find_file(void)
{
    const char *named = pp_variable("GOOGLE_APPLICATION_CREDENTIALS");
    if (named)
        return pp_strdup(named);
    const char *config = pp_variable("CLOUDSDK_CONFIG"), *home = pp_variable("HOME");
    const struct passwd *user = config || home ? NULL : getpwuid(geteuid());
    if (user)
        home = user->pw_dir;
    if (!config && !home)
        return NULL;
    char *path = pp_format("%s%s/application_default_credentials.json", config ? config : home,
                           config ? "" : "/.config/gcloud");
    if (!access(path, F_OK))
        return path;
    free(path);
    return NULL;
}

static bool require(json_object *file, const char *key, struct pp_error *error)
{
    return pp_json_text(file, key) ||
           pp_fail(error, PP_ERROR_INPUT, "it has no \"%s\"; create the file anew", key);
}

static bool load_key(struct pp_google_credentials *credentials, struct pp_error *error)
{
    BIO *pem = pp_openssl.BIO_new_mem_buf(pp_json_text(credentials->file, "private_key"), -1);
    char no_passphrase[] = ""; /* Or OpenSSL would ask on the terminal. */
    credentials->key = pp_openssl.PEM_read_bio_PrivateKey(pem, NULL, NULL, no_passphrase);
    pp_openssl.BIO_free(pem);
    return (credentials->key && pp_openssl.EVP_PKEY_is_a(credentials->key, "RSA")) ||
           pp_fail(error, PP_ERROR_INPUT,
                   "its \"private_key\" is not an RSA key in PEM; create the file anew");
}

static bool parse_file(struct pp_google_credentials *credentials, const char *text,
                       struct pp_error *error)
{
    json_object *file = credentials->file = pp_json_parse(text, strlen(text));
    const char *type = pp_json_text(file, "type");
    if (!type)
        return pp_fail(error, PP_ERROR_INPUT,
                       "it is not JSON with a \"type\"; give a service account's key file");
    if (!strcmp(type, "service_account"))
        return require(file, "client_email", error) && require(file, "private_key", error) &&
               load_key(credentials, error);
    if (!strcmp(type, "authorized_user"))
        return require(file, "client_id", error) && require(file, "client_secret", error) &&
               require(file, "refresh_token", error);
    return pp_fail(error, PP_ERROR_INPUT,
                   "credentials of type '%.40s' are not supported; use service_account, "
                   "authorized_user, or no file and the metadata server",
                   type);
}

static bool load_file(struct pp_google_credentials *credentials, struct pp_error *error)
{
    PP_AUTO(pp_drop_memory) char *path = find_file();
    if (!path)
        return true;
    if (strchr(path, '{') ||
        strlen(basename(path)) > NAME_MAX) /* The error below would print the key. */
        return pp_fail(error, PP_ERROR_INPUT,
                       "GOOGLE_APPLICATION_CREDENTIALS must be a file's path, not its content");
    PP_AUTO(pp_drop_memory) char *text = pp_setting_file(path, error);
    if (!text)
        return pp_error_wrap(error, "cannot read the credentials in %s", path);
    return parse_file(credentials, text, error) || pp_error_wrap(error, "%s", path);
}

static bool runs_on_google_cloud(void)
{
    PP_AUTO(pp_drop_memory)
    char *product = pp_setting_file("/sys/class/dmi/id/product_name", &(struct pp_error){0});
    return product && !strncmp(product, "Google", strlen("Google"));
}

/* With a file for credentials the server only adds labels, which is not worth a search. */
static char *find_metadata_server(bool needed)
{
    const char *disabled = pp_variable("NO_GCE_CHECK");
    const char *host = pp_variable("GCE_METADATA_HOST");
    if (!host && !(host = pp_variable("GCE_METADATA_ROOT")))
        host = pp_variable("GCE_METADATA_IP");
    if ((disabled && !strcasecmp(disabled, "true")) || !(host || needed || runs_on_google_cloud()))
        return NULL;
    return pp_format("http://%s/computeMetadata/v1", host ? host : "metadata.google.internal");
}

static bool load(struct pp_google_credentials *credentials, const char *token_url,
                 struct pp_error *error)
{
    if (!load_file(credentials, error))
        return false;
    credentials->metadata_url = find_metadata_server(!credentials->file);
    if (!credentials->file && !credentials->metadata_url)
        return pp_fail(error, PP_ERROR_INPUT,
                       "no credentials, as NO_GCE_CHECK rules out the metadata server; set "
                       "GOOGLE_APPLICATION_CREDENTIALS to a key file");
    if (!token_url && credentials->key)
        token_url = pp_json_text(credentials->file, "token_uri");
    credentials->token_url = pp_strdup(token_url ? token_url : TOKEN_URL);
    if (!pp_wire_check_url(credentials->token_url, error))
        return pp_error_wrap(error, "the token endpoint");
    const char *quota = pp_variable("GOOGLE_CLOUD_QUOTA_PROJECT");
    if (!quota && !(quota = pp_json_text(credentials->file, "quota_project_id")))
        return true;
    credentials->quota_project = pp_text_trim(quota);
    return pp_text_is_word(credentials->quota_project) ||
           pp_fail(error, PP_ERROR_INPUT, "the quota project '%s' is not a project's id", quota);
}

struct pp_google_credentials *pp_google_credentials_load(const char *token_url,
                                                         struct pp_error *error)
{
    struct pp_google_credentials *credentials = pp_alloc(sizeof *credentials);
    if (load(credentials, token_url, error))
        return credentials;
    pp_google_credentials_free(credentials);
    return NULL;
}

void pp_google_credentials_free(struct pp_google_credentials *credentials)
{
    if (!credentials)
        return;
    json_object_put(credentials->file);
    pp_openssl.EVP_PKEY_free(credentials->key);
    free(credentials->token_url);
    free(credentials->metadata_url);
    free(credentials->quota_project);
    free(credentials);
}

const char *pp_google_project(const struct pp_google_credentials *credentials)
{
    return pp_json_text(credentials->file, "project_id");
}

const char *pp_google_quota_project(const struct pp_google_credentials *credentials)
{
    return credentials->quota_project;
}

const char *pp_google_account(const struct pp_google_credentials *credentials)
{
    if (!credentials->file)
        return "";
    return pp_json_text(credentials->file, credentials->key ? "client_email" : "client_id");
}

static struct pp_response ask_metadata(const struct pp_google_credentials *credentials,
                                       struct pp_http *http, const char *key)
{
    PP_AUTO(pp_drop_memory) char *url = pp_format("%s/%s", credentials->metadata_url, key);
    return pp_http_send(http, &(struct pp_request){.method = "GET",
                                                   .url = url,
                                                   .headers = {"Metadata-Flavor: Google"},
                                                   .timeout = 3 * PP_SECOND,
                                                   .direct = true});
}

/* Never final: under GKE's Workload Identity it can fail in any way while a pod starts. */
static bool metadata_failed(const struct pp_outcome *failure, struct pp_outcome *outcome)
{
    return pp_outcome_set(outcome, PP_TRY_AGAIN,
                          "no credentials from the metadata server (%.300s); outside Google Cloud, "
                          "set GOOGLE_APPLICATION_CREDENTIALS to a key file",
                          failure->reason);
}

bool pp_google_metadata(const struct pp_google_credentials *credentials, struct pp_http *http,
                        const char *key, char **value, struct pp_outcome *outcome)
{
    if (!credentials->metadata_url)
        return true;
    PP_AUTO(pp_response_drop) struct pp_response response = ask_metadata(credentials, http, key);
    if (response.outcome.verdict == PP_ACCEPTED)
        *value = pp_text_trim(response.body);
    return response.outcome.verdict != PP_TRY_AGAIN || credentials->file ||
           metadata_failed(&response.outcome, outcome);
}

static char *encode_part(json_object *part)
{
    const char *text = pp_json_line(part);
    return pp_wire_base64url(text, strlen(text));
}

/* A JWT, signed with RS256; NULL if OpenSSL refuses the key. */
static char *sign_assertion(const struct pp_google_credentials *credentials)
{
    PP_JSON header = json_object_new_object();
    pp_json_add_given(header, "alg", "RS256");
    pp_json_add_given(header, "typ", "JWT");
    pp_json_add_given(header, "kid", pp_json_text(credentials->file, "private_key_id"));
    PP_JSON claims = json_object_new_object();
    pp_json_add_given(claims, "iss", pp_google_account(credentials));
    pp_json_add_given(claims, "scope", SCOPE);
    pp_json_add_given(claims, "aud", TOKEN_URL);
    time_t now = time(NULL);
    pp_json_add_integer(claims, "iat", now);
    pp_json_add_integer(claims, "exp", now + ASSERTION_SECONDS);
    PP_AUTO(pp_drop_memory) char *first = encode_part(header);
    PP_AUTO(pp_drop_memory) char *second = encode_part(claims);
    PP_AUTO(pp_drop_memory) char *message = pp_format("%s.%s", first, second);

    unsigned char signature[MAX_SIGNATURE_BYTES];
    size_t size = sizeof signature;
    EVP_MD_CTX *signer = pp_openssl.EVP_MD_CTX_new();
    bool is_signed =
        pp_openssl.EVP_DigestSignInit(signer, NULL, pp_openssl.EVP_sha256(), NULL,
                                      credentials->key) == 1 &&
        pp_openssl.EVP_DigestSign(signer, signature, &size, (void *)message, strlen(message)) == 1;
    pp_openssl.EVP_MD_CTX_free(signer);
    PP_AUTO(pp_drop_memory) char *third = is_signed ? pp_wire_base64url(signature, size) : NULL;
    return third ? pp_format("%s.%s", message, third) : NULL;
}

static char *refresh_form(json_object *file)
{
    static const char *const keys[] = {"client_id", "client_secret", "refresh_token"};
    char *form = pp_strdup("grant_type=refresh_token");
    for (size_t i = 0; i < PP_COUNT(keys); i++) {
        char *value = pp_curl.curl_easy_escape(NULL, pp_json_text(file, keys[i]), 0);
        pp_append(&form, "&%s=%s", keys[i], value);
        pp_curl.curl_free(value);
    }
    return form;
}

static struct pp_response ask_token_endpoint(const struct pp_google_credentials *credentials,
                                             struct pp_http *http)
{
    PP_AUTO(pp_drop_memory) char *assertion = credentials->key ? sign_assertion(credentials) : NULL;
    if (credentials->key && !assertion)
        return (struct pp_response){
            {PP_MISCONFIGURED, .reason = "OpenSSL cannot sign with the key"}, pp_alloc(1), 0};
    const char *grant = "urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer";
    PP_AUTO(pp_drop_memory)
    char *form = assertion ? pp_format("grant_type=%s&assertion=%s", grant, assertion)
                           : refresh_form(credentials->file);
    const struct pp_request request = {
        .method = "POST",
        .url = credentials->token_url,
        .headers = {"Content-Type: application/x-www-form-urlencoded"},
        .body = form,
        .size = strlen(form),
        .secrets = {form, assertion ? assertion : pp_json_text(credentials->file, "refresh_token"),
                    pp_json_text(credentials->file, "client_secret")},
        .timeout = 30 * PP_SECOND,
    };
    return pp_http_send(http, &request);
}

bool pp_google_token_refresh(struct pp_google_token *token,
                             const struct pp_google_credentials *credentials, struct pp_http *http,
                             struct pp_outcome *outcome)
{
    int64_t now = pp_clock(CLOCK_BOOTTIME), lifetime; /* Tokens age while a machine sleeps. */
    if (now < token->renew_at)
        return true;
    PP_AUTO(pp_response_drop)
    struct pp_response response =
        credentials->file ? ask_token_endpoint(credentials, http)
                          : ask_metadata(credentials, http,
                                         "instance/service-accounts/default/token?scopes=" SCOPE);
    const struct pp_outcome *answer = &response.outcome;
    if (answer->verdict != PP_ACCEPTED && !credentials->file)
        return metadata_failed(answer, outcome);
    if (answer->verdict != PP_ACCEPTED) { /* No fault of a profile, so not a refusal of one. */
        pp_outcome_set(outcome, answer->verdict == PP_TRY_AGAIN ? PP_TRY_AGAIN : PP_MISCONFIGURED,
                       "no access token: %.480s", answer->reason);
        outcome->delay = answer->delay;
        return false;
    }
    char *text = pp_reply_token(response.body, response.size, &lifetime);
    if (!text)
        return pp_outcome_set(outcome, PP_TRY_AGAIN, "the token server's answer holds no token");
    free(token->text);
    *token = (struct pp_google_token){text, now + lifetime - MIN(RENEWAL_MARGIN, lifetime / 2)};
    return true;
}
