/* What people type and clients send: the values of options, and requests to the agent's server.
 * Stand-ins take the place of its socket, of libmicrohttpd and of the sampler.
 *
 * The first byte of an input holds flags. Requests follow, with a slash-led line each, and under it
 * lines of NAME=VALUE for the method, the password, headers and the query. */
#include <fnmatch.h>
#include <stdarg.h>
#include <sys/eventfd.h>

#include "agent/server/gate.h"
#include "agent/server/server.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/gzip.h"
#include "base/quantity.h"
#include "base/text.h"
#include "profile/filter.h"
#include "profile/load.h"
#include "tests/fuzz/support/fuzz.h"
#include "view/formats.h"

#define TOKEN "hunter2"

enum { WITH_TOKEN = 1, PUBLIC = 2, WITH_TASKS = 4, CLIENTS_LEAVE = 8 };
enum { MAX_REQUESTS = 20, MAX_FIELDS = 8 };

struct MHD_Connection {
    const char *path, *fields[MAX_FIELDS];
    size_t field_count;
    void *request;
    bool suspended;
    unsigned status;
};

static struct MHD_Daemon {
    uint8_t flags;
    MHD_AccessHandlerCallback handle;
    MHD_RequestCompletedCallback end;
    void *server;
    union MHD_DaemonInfo events;
} current;

static const char *look_up(struct MHD_Connection *connection, enum MHD_ValueKind kind,
                           const char *name)
{
    for (size_t i = 0; i < connection->field_count; i++)
        if (!strncmp(connection->fields[i], name, strlen(name)) &&
            connection->fields[i][strlen(name)] == '=')
            return connection->fields[i] + strlen(name) + 1;
    return NULL;
}

static char *take_password(struct MHD_Connection *connection, char **password)
{
    const char *given = look_up(connection, MHD_HEADER_KIND, "password");
    *password = given ? pp_strdup(given) : NULL;
    return given ? pp_strdup("user") : NULL;
}

static struct MHD_Daemon *start_daemon(unsigned flags, uint16_t port,
                                       MHD_AcceptPolicyCallback accept, void *policy,
                                       MHD_AccessHandlerCallback handle, void *server, ...)
{
    va_list options;
    va_start(options, server);
    while (va_arg(options, int) != MHD_OPTION_NOTIFY_COMPLETED)
        va_arg(options, int);
    current.end = va_arg(options, MHD_RequestCompletedCallback);
    va_end(options);
    current.handle = handle;
    current.server = server;
    current.events.epoll_fd = eventfd(0, EFD_CLOEXEC);
    return &current;
}

static void stop_daemon(struct MHD_Daemon *daemon)
{
    pp_drop_fd(&daemon->events.epoll_fd);
}

static enum MHD_Result run_daemon(struct MHD_Daemon *daemon)
{
    return MHD_YES;
}

static const union MHD_DaemonInfo *describe_daemon(struct MHD_Daemon *daemon,
                                                   enum MHD_DaemonInfoType type, ...)
{
    return &daemon->events;
}

static const union MHD_ConnectionInfo *describe_connection(struct MHD_Connection *connection,
                                                           enum MHD_ConnectionInfoType type, ...)
{
    static const union MHD_ConnectionInfo NO_SOCKET = {.connect_fd = -1};
    return &NO_SOCKET;
}

static void suspend_or_resume(struct MHD_Connection *connection)
{
    connection->suspended = !connection->suspended;
}

/* A response is its body. */
static struct MHD_Response *create_response(size_t size, void *body,
                                            enum MHD_ResponseMemoryMode mode)
{
    char *text = fuzz_text(body, size);
    PP_AUTO(pp_profile_drop)
    struct pp_profile *profile =
        pp_is_gzip(body, size) ? pp_profile_parse(body, size, &(struct pp_error){0}) : NULL;
    REQUIRE(profile || (pp_text_is_utf8(text) && !strstr(text, TOKEN)));
    return (struct MHD_Response *)text;
}

static enum MHD_Result add_header(struct MHD_Response *response, const char *name,
                                  const char *value)
{
    REQUIRE(!strpbrk(value, "\r\n"));
    return MHD_YES;
}

static enum MHD_Result queue_response(struct MHD_Connection *connection, unsigned status,
                                      struct MHD_Response *response)
{
    REQUIRE(!connection->status);
    connection->status = status;
    return MHD_YES;
}

static void destroy_response(struct MHD_Response *response)
{
    free(response);
}

STAND_IN(bool, pp_mhd_load)(struct pp_error *error)
{
    pp_mhd = (struct pp_mhd){.MHD_start_daemon = start_daemon,
                             .MHD_stop_daemon = stop_daemon,
                             .MHD_get_daemon_info = describe_daemon,
                             .MHD_run = run_daemon,
                             .MHD_get_connection_info = describe_connection,
                             .MHD_lookup_connection_value = look_up,
                             .MHD_suspend_connection = suspend_or_resume,
                             .MHD_resume_connection = suspend_or_resume,
                             .MHD_basic_auth_get_username_password = take_password,
                             .MHD_free = free,
                             .MHD_create_response_from_buffer = create_response,
                             .MHD_add_response_header = add_header,
                             .MHD_queue_response = queue_response,
                             .MHD_destroy_response = destroy_response};
    return true;
}

STAND_IN(bool, pp_listener_open)
(const struct pp_address *address, struct pp_listener *listener, struct pp_error *error)
{
    *listener = (struct pp_listener){.fd = -1, .loopback = !(current.flags & PUBLIC)};
    return true;
}

static struct pp_profile *new_recording(void)
{
    struct pp_profile *profile = pp_profile_new_recording(PP_MILLISECOND, true);
    const pp_id thread = pp_profile_text_label(profile, 0, "thread", "worker");
    const struct pp_sample sample = {
        pp_profile_stack(profile, 0, pp_profile_marker(profile, PP_MARKER_GC)),
        pp_profile_number_label(profile, thread, "tid", 1)};
    pp_profile_add(profile, sample, (int64_t[PP_MAX_VALUES]){1, PP_SECOND, PP_SECOND});
    return profile;
}

STAND_IN(struct pp_span *, pp_recorder_begin)
(struct pp_recorder *recorder, int64_t ends_at, pp_span_handler *handler, void *context,
 struct pp_error *error)
{
    REQUIRE(ends_at - pp_now() <= 300 * PP_SECOND);
    struct pp_span *span = pp_alloc(sizeof *span);
    *span = (struct pp_span){.ends_at = ends_at, .handler = handler, .context = context};
    arrput(recorder->spans, span);
    return span;
}

static void finish_spans(struct pp_recorder *recorder)
{
    while (arrlen(recorder->spans)) {
        struct pp_span *span = arrlast(recorder->spans);
        arrput(span->portions, ((struct pp_portion){{.name = "web"}, new_recording()}));
        arrput(span->portions, ((struct pp_portion){.profile = new_recording()}));
        span->handler(span->context, span);
        pp_recorder_cancel(recorder, span);
    }
}

static void handle(struct MHD_Connection *connection)
{
    const char *method = look_up(connection, MHD_HEADER_KIND, "method");
    REQUIRE(current.handle(current.server, connection, connection->path, method ? method : "GET",
                           "HTTP/1.1", NULL, &(size_t){0}, &connection->request));
    REQUIRE(connection->suspended == !connection->status);
}

static bool may_be_served(struct MHD_Connection *connection)
{
    const char *header = look_up(connection, MHD_HEADER_KIND, "Authorization");
    const char *password = look_up(connection, MHD_HEADER_KIND, "password");
    const char *host = look_up(connection, MHD_HEADER_KIND, "Host");
    if (!strcmp(connection->path, "/healthz"))
        return true;
    if (current.flags & WITH_TOKEN)
        return (password && !strcmp(password, TOKEN)) ||
               (header && !strncasecmp(header, "bearer ", 7) && !strcmp(header + 7, TOKEN));
    /* No name that a stranger can register. */
    return current.flags & PUBLIC || !host || fnmatch("[!:[]*([!:]).[a-zA-Z]*", host, FNM_EXTMATCH);
}

static size_t read_requests(char *text, struct MHD_Connection connections[MAX_REQUESTS])
{
    size_t count = 0;
    for (const char *line; (line = strsep(&text, "\n"));) {
        if (*line == '/' && count < MAX_REQUESTS)
            connections[count++] = (struct MHD_Connection){.path = line};
        else if (count && connections[count - 1].field_count < MAX_FIELDS)
            connections[count - 1].fields[connections[count - 1].field_count++] = line;
    }
    return count;
}

static void serve(char *text)
{
    static struct pp_recorder recorder;
    if (!recorder.cgroups)
        pp_recorder_init(&recorder, &(struct pp_sampler_options){.rate = 100});
    recorder.options.tasks = current.flags & WITH_TASKS;
    struct pp_server *server =
        pp_server_start(NULL, current.flags & WITH_TOKEN ? TOKEN : NULL,
                        &(struct pp_metric_sources){&recorder}, &(struct pp_error){0});
    struct MHD_Connection connections[MAX_REQUESTS];
    const struct MHD_Connection *end = connections + read_requests(text, connections);
    for (struct MHD_Connection *each = connections; each < end; each++) {
        handle(each);
        REQUIRE(each->status >= MHD_HTTP_BAD_REQUEST || may_be_served(each));
    }
    if (!(current.flags & CLIENTS_LEAVE))
        finish_spans(&recorder);
    for (struct MHD_Connection *each = connections; each < end; each++) {
        if (!each->status)
            handle(each);
        current.end(server, each, &each->request, MHD_REQUEST_TERMINATED_COMPLETED_OK);
    }
    REQUIRE(!arrlen(recorder.spans));
    pp_server_stop(server, 0);
}

/* Expressions are left out, as they are the C library's to parse. */
static void parse_label(const char *text)
{
    PP_AUTO(pp_filter_drop) struct pp_filter filter = {0};
    arrput(filter.labels, text);
    if (!pp_filter_check(&filter, &(struct pp_error){0}))
        return;
    PP_AUTO(pp_profile_drop) struct pp_profile *profile = new_recording();
    PP_AUTO(pp_drop_memory) char *missing = pp_filter_missing_label(&filter, profile);
    pp_filter_apply(&filter, profile);
    REQUIRE(!missing == (hmlen(profile->samples) == 1));
}

static void parse_values(const char *text)
{
    struct pp_error error;
    int64_t number;
    REQUIRE(!pp_parse_duration(text, &number, &error) || number >= PP_MILLISECOND);
    REQUIRE(!pp_parse_size(text, &number, &error) || number > 0);
    struct pp_address address;
    REQUIRE(!pp_address_parse(text, &address, &error) ||
            (*address.host && strtol(address.port, NULL, 10) <= UINT16_MAX));
    pp_file_format_choose(text, NULL, &error);
    pp_file_format_choose(NULL, text, &error);
    parse_label(text);

    PP_AUTO(pp_drop_memory)
    char *path = pp_format("/proc/self/fd/%d", fuzz_file(text, strlen(text)));
    PP_AUTO(pp_drop_memory) char *token = NULL;
    REQUIRE(!pp_gate_find_token(path, &token, &error) || (*token && !strpbrk(token, " \r\n")));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    current.flags = *data;
    PP_AUTO(pp_drop_memory) char *text = fuzz_text(data + 1, size - 1);
    parse_values(text);
    serve(text);
    return 0;
}
