/* What uploads read: a server's reply, a file of credentials and a spool file. Nothing is sent.
 * An input that starts with a slash describes a spool folder instead. */
#include <zlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/spool.h"
#include "upload/google/cloud.h"
#include "upload/imports.h"
#include "upload/journal.h"
#include "upload/parcel.h"
#include "upload/pyroscope.h"
#include "upload/wire.h"

#define LOOPBACK "127.0.0.1:1"
#define URL "http://" LOOPBACK
#define SECRET "hunter2"

static void judge(const uint8_t *body, size_t size)
{
    static const int STATUSES[] = {200, 302, 400, 503};
    for (size_t i = 0; i < PP_COUNT(STATUSES); i++) {
        const struct pp_outcome outcome =
            pp_reply_judge(STATUSES[i], body, size, (const char *[]){SECRET, NULL});
        REQUIRE(!strstr(outcome.reason, SECRET) && !strpbrk(outcome.reason, "\r\n"));
        REQUIRE(outcome.delay >= 0 && outcome.delay <= 3600 * PP_SECOND);
    }
    int64_t lifetime;
    PP_AUTO(pp_drop_memory) char *token = pp_reply_token(body, size, &lifetime);
    REQUIRE(lifetime >= 0 && (!token || !strpbrk(token, " \r\n")));
    struct pp_wanted_profile wanted;
    if (pp_reply_wanted_profile(body, size, &wanted))
        REQUIRE(wanted.duration > 0 && !strpbrk(wanted.name, " \r\n?#") &&
                !strstr(wanted.name, "/../"));
}

/* The server answers with the input's lines in turn, from the second on. A line that starts with 4
 * or 5 starts with its status. */
static struct {
    const char *lines, *next;
} server;

static struct pp_response next_reply(void)
{
    if (!server.next || !(server.next = strchr(server.next, '\n')))
        server.next = strchr(server.lines, '\n');
    char *line = server.next ? (char *)++server.next : (char *)server.lines;
    const int status = *line == '4' || *line == '5' ? (int)(strtol(line, &line, 10) % 1000) : 200;
    const size_t size = strcspn(line, "\n");
    return (struct pp_response){pp_reply_judge(status, line, size, (const char *[]){NULL}),
                                fuzz_text(line, size), size};
}

STAND_IN(struct pp_http_call *, pp_http_begin)
(struct pp_http *http, const struct pp_request *request)
{
    REQUIRE(!strncmp(request->url, URL "/", strlen(URL "/")) && pp_text_is_word(request->url) &&
            !strstr(request->url, "/../"));
    for (size_t i = 0; i < PP_MAX_HEADERS; i++)
        REQUIRE(!request->headers[i] || !strpbrk(request->headers[i], "\r\n"));
    if (!strcmp(request->headers[0], "Content-Type: application/json")) {
        PP_JSON body = pp_json_parse(request->body, request->size);
        REQUIRE(body);
    }
    return (struct pp_http_call *)&server;
}

STAND_IN(struct pp_response, pp_http_send)(struct pp_http *http, const struct pp_request *request)
{
    __wrap_pp_http_begin(http, request);
    return next_reply();
}

STAND_IN(struct pp_response, pp_http_await)(struct pp_http *http, struct pp_http_call *call)
{
    return next_reply();
}

STAND_IN(struct pp_response, pp_http_end)(struct pp_http *http, struct pp_http_call *call)
{
    return next_reply();
}

static void log_line(const char *line)
{
    REQUIRE(!strpbrk(line, "\r\n"));
}

static void deliver(struct pp_destination destination, const struct pp_parcel *parcel)
{
    const struct pp_outcome outcome = destination.deliver(destination.context, NULL, parcel);
    pp_journal_record(&(struct pp_journal){log_line, destination.name}, &outcome);
}

/* With the file as credentials if it will do, and else with the metadata server. */
static void talk_to_cloud(const char *credentials, const struct pp_parcel *parcel)
{
    const struct pp_cloud_options options = {.api_url = URL, .token_url = URL "/token"};
    struct pp_error error;
    setenv("CLOUDSDK_CONFIG", fuzz_folder(), true); /* Which has none of the user's own. */
    setenv("GCE_METADATA_HOST", LOOPBACK, true);
    setenv("GOOGLE_APPLICATION_CREDENTIALS", credentials, true);
    struct pp_cloud *cloud = pp_cloud_new(&options, &error);
    unsetenv("GOOGLE_APPLICATION_CREDENTIALS");
    if (!cloud && !(cloud = pp_cloud_new(&options, &error)))
        return;
    if (parcel->address)
        deliver(pp_cloud_destination(cloud), parcel);
    struct pp_http_call *call = pp_cloud_begin_poll(cloud, NULL, "{}", &(struct pp_outcome){0});
    if (call)
        pp_cloud_end_poll(cloud, NULL, call, &(struct pp_wanted_profile){0});
    pp_cloud_free(cloud);
}

static void talk_to_pyroscope(const char *secret, bool is_password, const struct pp_parcel *parcel)
{
    const struct pp_pyroscope_options options = {.url = URL,
                                                 .user = is_password ? "user" : NULL,
                                                 .password_file = is_password ? secret : NULL,
                                                 .token_file = is_password ? NULL : secret};
    struct pp_error error;
    struct pp_pyroscope *pyroscope = pp_pyroscope_new(&options, &error);
    if (!pyroscope)
        pyroscope = pp_pyroscope_new(&(struct pp_pyroscope_options){.url = URL}, &error);
    if (parcel->address)
        deliver(pp_pyroscope_destination(pyroscope), parcel);
    pp_pyroscope_free(pyroscope);
}

/* The first line is the file of secrets. */
static void talk(const char *text, const struct pp_parcel *parcel)
{
    const size_t length = strcspn(text, "\n");
    PP_AUTO(pp_drop_memory) char *path = pp_format("/proc/self/fd/%d", fuzz_file(text, length));
    server.lines = text;
    server.next = NULL;
    talk_to_cloud(path, parcel);
    talk_to_pyroscope(path, length % 2, parcel);
}

/* The input with a true checksum, which no search would find. */
static struct pp_bytes seal(const uint8_t *data, size_t size)
{
    PP_AUTO(pp_drop_memory)
    char *heading = pp_format("pyprof-spool %d %08lx\n", PP_PARCEL_VERSION, crc32_z(0, data, size));
    struct pp_bytes file = {pp_alloc(strlen(heading) + size), strlen(heading) + size};
    memcpy(mempcpy(file.data, heading, strlen(heading)), data, size);
    return file;
}

static void repack(const struct pp_parcel *parcel)
{
    const struct pp_bytes packed = pp_parcel_pack(parcel);
    struct pp_parcel again;
    REQUIRE(pp_parcel_unpack(packed, &again) && again.size == parcel->size &&
            !memcmp(again.pprof, parcel->pprof, parcel->size));
    json_object_put(again.address);
    free(packed.data);
}

/* Names from a target become labels, and a credentials file names a URL. */
static void describe(const char *text)
{
    const struct pp_series series = {text, text, &(struct pp_series_label){text, text}, 1};
    PP_AUTO(pp_drop_memory) char *description = pp_cloud_describe(&series);
    PP_JSON parsed = pp_json_parse(description, strlen(description));
    REQUIRE(parsed && pp_text_is_utf8(description));
    pp_wire_check_url(text, &(struct pp_error){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PP_AUTO(pp_drop_memory) char *text = fuzz_text(data, size);
    REQUIRE(pp_net_load(&(struct pp_error){0}));
    if (*text == '/') {
        fuzz_spool(text + 1);
        return 0;
    }
    judge(data, size);
    describe(text);
    const struct pp_bytes file = seal(data, size);
    struct pp_parcel parcel = {0};
    if (pp_parcel_unpack((struct pp_bytes){text, size}, &parcel) || pp_parcel_unpack(file, &parcel))
        repack(&parcel);
    talk(text, &parcel);
    json_object_put(parcel.address);
    free(file.data);
    return 0;
}
