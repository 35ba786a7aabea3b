/* Who may ask the server for profiles and metrics. */
#pragma once

#include <stdbool.h>

#include "agent/server/imports.h"

#define PP_TOKEN_VARIABLE "PYPROF_LISTEN_TOKEN"

/* The token in the file, if one is named, or else in the variable, or NULL; the caller frees it. */
bool pp_gate_find_token(const char *path, char **token, struct pp_error *error);

/* As a bearer token, or as the password of basic authentication, which a URL can carry. */
bool pp_gate_has_token(struct MHD_Connection *connection, const char *token);

/* Whether a Host header names localhost or an address. Under any other name, a request to the
 * loopback address may come from a web page that has pointed its own name there. */
bool pp_gate_is_direct(const char *host);
