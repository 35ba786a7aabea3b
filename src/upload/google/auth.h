/* Google's Application Default Credentials, and its metadata server. */
#pragma once

#include "base/error.h"
#include "upload/http.h"

/* It does not change once loaded, so threads can share it. */
struct pp_google_credentials;

/* From GOOGLE_APPLICATION_CREDENTIALS, else gcloud's file, else the metadata server, which is not
 * asked yet. `token_url` replaces the token endpoint, or is NULL. NULL on failure. */
struct pp_google_credentials *pp_google_credentials_load(const char *token_url,
                                                         struct pp_error *error);
void pp_google_credentials_free(struct pp_google_credentials *credentials);

/* Each is NULL if unknown. */
const char *pp_google_project(const struct pp_google_credentials *credentials);
const char *pp_google_quota_project(const struct pp_google_credentials *credentials);
/* The file's account, or "" where the metadata server is the source. */
const char *pp_google_account(const struct pp_google_credentials *credentials);

struct pp_google_token {
    char *text;
    int64_t renew_at; /* 0 forces a new one. */
};

/* Makes sure that the token will last for a while. */
bool pp_google_token_refresh(struct pp_google_token *token,
                             const struct pp_google_credentials *credentials, struct pp_http *http,
                             struct pp_outcome *outcome);

/* Sets `value`, for the caller to free, or leaves it NULL if there is no such key or no server.
 * Fails only where the server is the source of credentials, and so must exist. */
bool pp_google_metadata(const struct pp_google_credentials *credentials, struct pp_http *http,
                        const char *key, char **value, struct pp_outcome *outcome);
