/* What uploads read: a server's reply, a file of credentials and a spool file. Nothing is sent. */
#include <zlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "tests/fuzz/support/fuzz.h"
#include "upload/google/cloud.h"
#include "upload/imports.h"
#include "upload/parcel.h"
#include "upload/pyroscope.h"

#define LOOPBACK "127.0.0.1:1"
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

static void load_credentials(const uint8_t *data, size_t size)
{
    PP_AUTO(pp_drop_memory) char *path = pp_format("/proc/self/fd/%d", fuzz_file(data, size));
    struct pp_error error;
    setenv("GOOGLE_APPLICATION_CREDENTIALS", path, true);
    setenv("GCE_METADATA_HOST", LOOPBACK, true);
    REQUIRE(pp_net_load(&error));
    pp_cloud_free(pp_cloud_new(
        &(struct pp_cloud_options){.api_url = "http://" LOOPBACK, .token_url = "http://" LOOPBACK},
        &error));
    pp_pyroscope_free(pp_pyroscope_new(
        &(struct pp_pyroscope_options){.url = "http://" LOOPBACK, .token_file = path}, &error));
}

/* The input gets a true checksum, which no search would find. */
static void unpack(const uint8_t *data, size_t size)
{
    PP_AUTO(pp_drop_memory)
    char *heading = pp_format("pyprof-spool %d %08lx\n", PP_PARCEL_VERSION, crc32_z(0, data, size));
    struct pp_bytes file = {pp_alloc(strlen(heading) + size), strlen(heading) + size};
    memcpy(mempcpy(file.data, heading, strlen(heading)), data, size);
    struct pp_parcel parcel, again;
    if (pp_parcel_unpack((struct pp_bytes){(char *)data, size}, &parcel))
        json_object_put(parcel.address);
    if (pp_parcel_unpack(file, &parcel)) {
        const struct pp_bytes packed = pp_parcel_pack(&parcel);
        REQUIRE(pp_parcel_unpack(packed, &again) && again.size == parcel.size &&
                !memcmp(again.pprof, parcel.pprof, parcel.size));
        json_object_put(again.address);
        json_object_put(parcel.address);
        free(packed.data);
    }
    free(file.data);
}

/* Names from a target become labels, and a credentials file names a URL. */
static void describe(const char *text)
{
    const struct pp_series series = {text, text, &(struct pp_series_label){text, text}, 1};
    PP_AUTO(pp_drop_memory) char *description = pp_cloud_describe(&series);
    PP_JSON parsed = pp_wire_parse(description, strlen(description));
    REQUIRE(parsed && pp_text_is_utf8(description));
    pp_wire_check_url(text, &(struct pp_error){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PP_AUTO(pp_drop_memory) char *text = fuzz_text(data, size);
    judge(data, size);
    load_credentials(data, size);
    unpack(data, size);
    describe(text);
    return 0;
}
