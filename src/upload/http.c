#include "upload/http.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/resource.h"
#include "upload/imports.h"

#define SET(option, value) pp_curl.curl_easy_setopt(call->easy, CURLOPT_##option, value)
#define GET(info, place) pp_curl.curl_easy_getinfo(call->easy, CURLINFO_##info, place)

enum { CONNECT_SECONDS = 10, LONGEST_DELAY_SECONDS = 3600 };

struct pp_http {
    CURLM *multi;
    char *ca_file;
    _Atomic int64_t deadline;
};

struct pp_http_call {
    CURL *easy;
    struct curl_slist *headers;
    char *secrets[PP_COUNT((struct pp_request){0}.secrets) + 1];
    char *body;
    size_t size;
    bool done;
    CURLcode code;
    char failure[CURL_ERROR_SIZE];
};

void pp_response_drop(struct pp_response *response)
{
    free(response->body);
}

struct pp_http *pp_http_new(const char *ca_file)
{
    struct pp_http *http = pp_alloc(sizeof *http);
    http->multi = pp_curl.curl_multi_init();
    http->ca_file = ca_file ? pp_strdup(ca_file) : NULL;
    http->deadline = INT64_MAX;
    return http;
}

void pp_http_free(struct pp_http *http)
{
    pp_curl.curl_multi_cleanup(http->multi);
    free(http->ca_file);
    free(http);
}

void pp_http_wake(struct pp_http *http)
{
    pp_curl.curl_multi_wakeup(http->multi);
}

void pp_http_set_deadline(struct pp_http *http, int64_t deadline)
{
    http->deadline = deadline;
    pp_http_wake(http);
}

/* Taking less than was offered ends the transfer. */
static size_t receive(char *bytes, size_t one, size_t size, void *context)
{
    struct pp_http_call *call = context;
    size = MIN(one * size, PP_MAX_REPLY_BYTES - call->size);
    call->body = pp_realloc(call->body, call->size + size + 1);
    memcpy(call->body + call->size, bytes, size);
    call->size += size;
    call->body[call->size] = 0;
    return size;
}

struct pp_http_call *pp_http_begin(struct pp_http *http, const struct pp_request *request)
{
    struct pp_http_call *call = pp_alloc(sizeof *call);
    call->easy = pp_curl.curl_easy_init();
    call->body = pp_alloc(1);
    for (size_t i = 0; i < PP_COUNT(request->secrets) && request->secrets[i]; i++)
        call->secrets[i] = pp_strdup(request->secrets[i]);
    call->headers = pp_curl.curl_slist_append(NULL, "Expect:"); /* It costs a round trip. */
    for (size_t i = 0; i < PP_MAX_HEADERS; i++)
        if (request->headers[i])
            call->headers = pp_curl.curl_slist_append(call->headers, request->headers[i]);

    SET(URL, request->url);
    SET(CUSTOMREQUEST, request->method);
    SET(HTTPHEADER, call->headers);
    SET(USERAGENT, "pyprof/" PP_VERSION);
    if (request->body) {
        SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->size);
        SET(COPYPOSTFIELDS, request->body);
    }
    if (request->direct)
        SET(PROXY, "");
    if (http->ca_file)
        SET(CAINFO, http->ca_file);
    SET(TIMEOUT_MS, (long)(request->timeout / PP_MILLISECOND));
    SET(CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    SET(TCP_KEEPALIVE, 1L); /* A long poll can be silent for an hour. */
    SET(PIPEWAIT, (long)!strncasecmp(request->url, "https:", 6)); /* Polls share a connection. */
    SET(NOSIGNAL, 1L);
    SET(QUICK_EXIT, 1L); /* Or cancelling would wait for a name server that does not answer. */
    SET(WRITEFUNCTION, receive);
    SET(WRITEDATA, call);
    SET(ERRORBUFFER, call->failure);
    SET(PRIVATE, call);
    pp_curl.curl_multi_add_handle(http->multi, call->easy);
    return call;
}

/* Returns whether a call has finished. */
static bool advance(struct pp_http *http)
{
    int count;
    bool finished = false;
    pp_curl.curl_multi_perform(http->multi, &count);
    for (CURLMsg *message; (message = pp_curl.curl_multi_info_read(http->multi, &count));) {
        struct pp_http_call *call;
        pp_curl.curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call);
        call->code = message->data.result;
        finished = call->done = true;
    }
    return finished;
}

void pp_http_wait(struct pp_http *http, int64_t until)
{
    if (advance(http))
        return;
    pp_curl.curl_multi_poll(http->multi, NULL, 0, pp_milliseconds_until(until), NULL);
    advance(http);
}

bool pp_http_is_done(const struct pp_http_call *call)
{
    return call->done;
}

static struct pp_outcome judge_reply(struct pp_http_call *call)
{
    long status = 0;
    curl_off_t retry_after = 0;
    const char *type = NULL;
    GET(RESPONSE_CODE, &status);
    GET(RETRY_AFTER, &retry_after);
    GET(CONTENT_TYPE, &type);
    struct pp_outcome outcome =
        pp_reply_judge(status, call->body, call->size, (const char *const *)call->secrets);
    if (!outcome.delay && retry_after > 0)
        outcome.delay = MIN(retry_after, LONGEST_DELAY_SECONDS) * PP_SECOND;
    /* A login page, or a web application that answers every path. */
    if (outcome.verdict == PP_ACCEPTED && call->size && type && strcasestr(type, "text/html") &&
        memchr(call->body, '<', call->size))
        pp_outcome_set(&outcome, PP_MISCONFIGURED, "the answer is a web page; check the URL");
    return outcome;
}

static struct pp_outcome judge(struct pp_http_call *call)
{
    struct pp_outcome outcome;
    const char *failure = *call->failure ? call->failure : pp_curl.curl_easy_strerror(call->code);
    if (!call->done)
        pp_outcome_set(&outcome, PP_TRY_AGAIN, "no answer in time");
    else if (!call->code || call->size == PP_MAX_REPLY_BYTES)
        outcome = judge_reply(call);
    else if (call->code == CURLE_PEER_FAILED_VERIFICATION || call->code == CURLE_SSL_CACERT_BADFILE)
        pp_outcome_set(&outcome, PP_MISCONFIGURED,
                       "%s; for a private CA, give its certificate in PEM with --ca-file", failure);
    else if (call->code == CURLE_SSL_CONNECT_ERROR)
        pp_outcome_set(&outcome, PP_TRY_AGAIN, "%s; if the server has no TLS, write http://",
                       failure);
    else
        pp_outcome_set(&outcome,
                       call->code == CURLE_URL_MALFORMAT ? PP_MISCONFIGURED : PP_TRY_AGAIN, "%s",
                       failure);
    return outcome;
}

struct pp_response pp_http_end(struct pp_http *http, struct pp_http_call *call)
{
    struct pp_response response = {judge(call), call->body, call->size};
    pp_curl.curl_multi_remove_handle(http->multi, call->easy);
    pp_curl.curl_easy_cleanup(call->easy);
    pp_curl.curl_slist_free_all(call->headers);
    for (char **secret = call->secrets; *secret; secret++)
        free(*secret);
    free(call);
    return response;
}

struct pp_response pp_http_await(struct pp_http *http, struct pp_http_call *call)
{
    while (!call->done && pp_now() < http->deadline)
        pp_http_wait(http, http->deadline);
    return pp_http_end(http, call);
}

struct pp_response pp_http_send(struct pp_http *http, const struct pp_request *request)
{
    return pp_http_await(http, pp_http_begin(http, request));
}
