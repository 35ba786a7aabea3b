#include "agent/server/server.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "agent/server/gate.h"
#include "agent/server/scraped_profile.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/quantity.h"
#include "profile/pprof.h"

#define TEXT "text/plain; charset=utf-8"
#define DEFAULT_DURATION (30 * PP_SECOND)
#define LONGEST_DURATION (300 * PP_SECOND)

/* Scrapes cannot take every connection, nor can one client, so that a probe still gets through. */
enum { MAX_SCRAPES = 16, MAX_CONNECTIONS = 64, MAX_CONNECTIONS_PER_CLIENT = 32, IDLE_SECONDS = 10 };

static const struct endpoint {
    const char *path, *type;
} ENDPOINTS[] = {
    {"/debug/pprof/profile", "cpu"},
    {"/debug/pprof/wall", "wall"},
    {"/debug/fgprof", "wall"}, /* Where Alloy looks for wall time. */
    {"/debug/pprof/task", "task"},
};

struct scrape {
    struct pp_server *server;
    struct MHD_Connection *connection;
    int socket;
    const char *type, *container;
    struct pp_span *span; /* While it records, and the connection is suspended. */
    char *body;
    size_t size;
};

struct pp_server {
    struct pp_listener listener;
    const char *token;
    struct pp_metric_sources sources;
    struct MHD_Daemon *daemon;
    int events; /* An epoll of the daemon's own, and of the sockets that it has suspended. */
    struct scrape **scrapes;
    bool stopping;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
                               const char *body, size_t size)
{
    struct MHD_Response *response =
        pp_mhd.MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    pp_mhd.MHD_add_response_header(response, "Content-Type", type);
    pp_mhd.MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (status != MHD_HTTP_OK) /* pprof shows an error's text only with this. */
        pp_mhd.MHD_add_response_header(response, "X-Go-Pprof", "1");
    if (status == MHD_HTTP_UNAUTHORIZED)
        pp_mhd.MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"pyprof\"");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        pp_mhd.MHD_add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = pp_mhd.MHD_queue_response(connection, status, response);
    pp_mhd.MHD_destroy_response(response);
    return result;
}

static enum MHD_Result say(struct MHD_Connection *connection, unsigned status, const char *text)
{
    PP_AUTO(pp_drop_memory) char *line = pp_format("%s\n", text);
    return respond(connection, status, TEXT, line, strlen(line));
}

static void resume(struct scrape *scrape)
{
    scrape->span = NULL;
    epoll_ctl(scrape->server->events, EPOLL_CTL_DEL, scrape->socket, NULL);
    pp_mhd.MHD_resume_connection(scrape->connection);
}

static void encode(void *context, const struct pp_span *span)
{
    struct scrape *scrape = context;
    PP_AUTO(pp_profile_drop)
    struct pp_profile *profile =
        pp_scraped_profile(span, scrape->type, scrape->container,
                           PP_SECOND / scrape->server->sources.recorder->options.rate);
    struct pp_error error;
    FILE *out = pp_open_memory(&scrape->body, &scrape->size);
    bool written = pp_pprof_write(profile, out, &error);
    pp_close_memory(out);
    if (!written)
        scrape->size = 0;
    resume(scrape);
}

static const char *argument(struct MHD_Connection *connection, const char *name)
{
    return pp_mhd.MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result begin_scrape(struct pp_server *server, struct MHD_Connection *connection,
                                    const char *type, void **request)
{
    struct pp_recorder *recorder = server->sources.recorder;
    struct pp_error error;
    const char *seconds = argument(connection, "seconds");
    int64_t duration = DEFAULT_DURATION;
    if (seconds && (!pp_parse_duration(seconds, &duration, &error) || duration > LONGEST_DURATION))
        return say(connection, MHD_HTTP_BAD_REQUEST, "seconds must be above 0, and at most 300");
    if (!strcmp(type, "task") && !recorder->options.tasks)
        return say(connection, MHD_HTTP_NOT_FOUND, "start the agent with --tasks for this profile");
    if (arrlen(server->scrapes) >= MAX_SCRAPES)
        return say(connection, MHD_HTTP_TOO_MANY_REQUESTS,
                   "too many profiles are being recorded; try again when one has ended");

    struct scrape *scrape = pp_alloc(sizeof *scrape);
    *scrape = (struct scrape){
        .server = server,
        .connection = connection,
        .socket = pp_mhd.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                      ->connect_fd,
        .type = type,
        .container = argument(connection, PP_CONTAINER_LABEL),
        .span = pp_recorder_begin(recorder, pp_now() + duration, encode, scrape, &error),
    };
    if (!scrape->span) {
        free(scrape);
        return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE, error.message);
    }
    arrput(server->scrapes, scrape);
    *request = scrape;
    epoll_ctl(server->events, EPOLL_CTL_ADD, scrape->socket,
              &(struct epoll_event){.events = EPOLLRDHUP});
    pp_mhd.MHD_suspend_connection(connection);
    return MHD_YES;
}

static enum MHD_Result send_metrics(struct pp_server *server, struct MHD_Connection *connection)
{
    PP_AUTO(pp_drop_memory) char *text = NULL;
    size_t size;
    FILE *out = pp_open_memory(&text, &size);
    pp_metrics_write(&server->sources, out);
    pp_close_memory(out);
    return respond(connection, MHD_HTTP_OK, TEXT "; version=0.0.4", text, size);
}

static enum MHD_Result route(struct pp_server *server, struct MHD_Connection *connection,
                             const char *path, void **request)
{
    if (server->stopping)
        return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "the agent is stopping");
    if (!strcmp(path, "/healthz")) /* Probes carry no token, and this tells nothing. */
        return say(connection, MHD_HTTP_OK, "ok");
    if (server->token && !pp_gate_has_token(connection, server->token))
        return say(connection, MHD_HTTP_UNAUTHORIZED,
                   "give the agent's token, as a bearer token or as a password");
    if (!server->token && server->listener.loopback &&
        !pp_gate_is_direct(pp_mhd.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return say(connection, MHD_HTTP_FORBIDDEN,
                   "ask for localhost or an address, or give the agent a token");
    if (!strcmp(path, "/metrics"))
        return send_metrics(server, connection);
    for (size_t i = 0; i < PP_COUNT(ENDPOINTS); i++)
        if (!strcmp(path, ENDPOINTS[i].path))
            return begin_scrape(server, connection, ENDPOINTS[i].type, request);
    return say(connection, MHD_HTTP_NOT_FOUND,
               "pyprof serves /debug/pprof/profile, /debug/pprof/wall, /metrics and /healthz");
}

static enum MHD_Result handle(void *server, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
{
    (void)version, (void)upload;
    *upload_size = 0;
    const struct scrape *scrape = *request;
    if (scrape && scrape->span)
        return MHD_YES;
    if (scrape)
        return scrape->size ? respond(connection, MHD_HTTP_OK, "application/octet-stream",
                                      scrape->body, scrape->size)
                            : MHD_NO;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return say(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET");
    return route(server, connection, path, request);
}

static void end_request(void *context, struct MHD_Connection *connection, void **request,
                        enum MHD_RequestTerminationCode reason)
{
    (void)connection, (void)reason;
    struct pp_server *server = context;
    struct scrape *scrape = *request;
    if (!scrape)
        return;
    if (scrape->span)
        pp_recorder_cancel(server->sources.recorder, scrape->span);
    PP_REMOVE(server->scrapes, scrape);
    free(scrape->body);
    free(scrape);
    *request = NULL;
}

struct pp_server *pp_server_start(const struct pp_address *address, const char *token,
                                  const struct pp_metric_sources *sources, struct pp_error *error)
{
    struct pp_listener listener;
    if (!pp_mhd_load(error) || !pp_listener_open(address, &listener, error))
        return NULL;
    struct pp_server *server = pp_alloc(sizeof *server);
    *server = (struct pp_server){.listener = listener,
                                 .token = token,
                                 .sources = *sources,
                                 .events = epoll_create1(EPOLL_CLOEXEC)};
    /* clang-format off */
    server->daemon = pp_mhd.MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, handle, server,
        MHD_OPTION_LISTEN_SOCKET, listener.fd,
        MHD_OPTION_NOTIFY_COMPLETED, end_request, server,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS_PER_CLIENT,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_END);
    /* clang-format on */
    if (server->daemon &&
        !epoll_ctl(server->events, EPOLL_CTL_ADD,
                   pp_mhd.MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                   &(struct epoll_event){.events = EPOLLIN}))
        return server;
    pp_fail(error, PP_ERROR_SYSTEM, "cannot start the server: %s", strerror(errno));
    pp_server_stop(server, 0);
    return NULL;
}

const struct pp_listener *pp_server_listener(const struct pp_server *server)
{
    return &server->listener;
}

int pp_server_fd(const struct pp_server *server)
{
    return server->events;
}

int64_t pp_server_due(const struct pp_server *server)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;
    return pp_mhd.MHD_get_timeout(server->daemon, &milliseconds) == MHD_YES
               ? pp_now() + (int64_t)milliseconds * PP_MILLISECOND
               : INT64_MAX;
}

void pp_server_work(struct pp_server *server)
{
    PP_EACH (entry, server->scrapes) {
        struct scrape *scrape = *entry;
        bool client_left =
            scrape->span && poll(&(struct pollfd){scrape->socket, POLLRDHUP, 0}, 1, 0) > 0;
        if (client_left) {
            pp_recorder_cancel(server->sources.recorder, scrape->span);
            resume(scrape);
        }
    }
    pp_mhd.MHD_run(server->daemon);
}

void pp_server_stop(struct pp_server *server, int64_t deadline)
{
    enum { STEP_MS = 10 };
    if (!server)
        return;
    server->stopping = true;
    while (server->daemon && pp_mhd.MHD_run(server->daemon) && arrlen(server->scrapes) &&
           pp_now() < deadline)
        poll(&(struct pollfd){server->events, POLLIN, 0}, 1, STEP_MS);
    if (server->daemon)
        pp_mhd.MHD_stop_daemon(server->daemon);
    pp_drop_fd(&server->events);
    arrfree(server->scrapes);
    free(server);
}
