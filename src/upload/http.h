/* HTTP through libcurl. A client belongs to one thread, and keeps its connections open. It always
 * verifies TLS, and never follows a redirect. */
#pragma once

#include "upload/reply.h"

enum { PP_MAX_HEADERS = 5 };

struct pp_request {
    const char *method, *url;
    const char *headers[PP_MAX_HEADERS]; /* "Name: value"; NULL ones are skipped. */
    const void *body;
    size_t size;
    const char *secrets[3]; /* Up to the first NULL. */
    int64_t timeout;
    bool direct; /* Past any proxy. */
};

struct pp_response {
    struct pp_outcome outcome;
    char *body; /* Never NULL, and followed by a 0. */
    size_t size;
};

void pp_response_drop(struct pp_response *response); /* For PP_AUTO. */

struct pp_http;
struct pp_http_call;

struct pp_http *pp_http_new(const char *ca_file);
void pp_http_free(struct pp_http *http); /* End its calls first. */

/* Only these two are for other threads. The first ends pp_http_wait; the second also makes
 * pp_http_send give up at `deadline`. */
void pp_http_wake(struct pp_http *http);
void pp_http_set_deadline(struct pp_http *http, int64_t deadline);

struct pp_response pp_http_send(struct pp_http *http, const struct pp_request *request);

/* For several calls at once. The request is copied. */
struct pp_http_call *pp_http_begin(struct pp_http *http, const struct pp_request *request);
/* Moves all calls along, and waits until `until` at the latest. */
void pp_http_wait(struct pp_http *http, int64_t until);
bool pp_http_is_done(const struct pp_http_call *call);
/* Frees the call, and cancels it if it is not done. */
struct pp_response pp_http_end(struct pp_http *http, struct pp_http_call *call);
/* The same once it is done, or the deadline has come. */
struct pp_response pp_http_await(struct pp_http *http, struct pp_http_call *call);
