#include "upload/reply.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/quantity.h"
#include "base/text.h"

#define HOUR (3600 * PP_SECOND)

bool pp_outcome_set(struct pp_outcome *outcome, enum pp_verdict verdict, const char *format, ...)
{
    *outcome = (struct pp_outcome){.verdict = verdict};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(outcome->reason, sizeof outcome->reason, format, arguments);
    va_end(arguments);
    return verdict == PP_ACCEPTED;
}

/* From 3599, "3599" or "0.25s", up to an hour; 0 from anything else. */
static int64_t read_seconds(json_object *object, const char *key)
{
    const char *text = json_object_get_string(json_object_object_get(object, key));
    struct pp_error ignored;
    int64_t duration;
    return text && pp_parse_duration(text, &duration, &ignored) ? MIN(duration, HOUR) : 0;
}

static int64_t read_retry_delay(json_object *error)
{
    json_object *details = json_object_object_get(error, "details");
    size_t count =
        json_object_is_type(details, json_type_array) ? json_object_array_length(details) : 0;
    int64_t delay = 0;
    for (size_t i = 0; i < count && !delay; i++)
        delay = read_seconds(json_object_array_get_idx(details, i), "retryDelay");
    return delay;
}

static char *read_reason(json_object *reply, const void *body, size_t size)
{
    const char *message = pp_json_text(json_object_object_get(reply, "error"), "message");
    if (message || (message = pp_json_text(reply, "message")))
        return pp_strdup(message);
    const char *code = pp_json_text(reply, "error");
    const char *description = pp_json_text(reply, "error_description");
    if (code)
        return description ? pp_format("%s: %s", code, description) : pp_strdup(code);
    return pp_format("%.*s", (int)MIN(size, PP_MAX_REPLY_BYTES), size ? (const char *)body : "");
}

static bool may_pass(int status, const char *oauth_code)
{
    static const char *const passing[] = {"internal_failure", "server_error",
                                          "temporarily_unavailable"};
    for (size_t i = 0; oauth_code && i < PP_COUNT(passing); i++)
        if (!strcmp(oauth_code, passing[i]))
            return true;
    return status == 408 || status == 409 || status == 429 || (status >= 500 && status != 501);
}

struct pp_outcome pp_reply_judge(int status, const void *body, size_t size,
                                 const char *const *secrets)
{
    struct pp_outcome outcome = {PP_ACCEPTED};
    if (status / 100 == 3) {
        pp_outcome_set(&outcome, PP_MISCONFIGURED,
                       "HTTP %d, a redirect, which pyprof never follows; give the final URL",
                       status);
    } else if (status / 100 != 2) {
        PP_JSON reply = pp_json_parse(body, size);
        PP_AUTO(pp_drop_memory) char *words = read_reason(reply, body, size);
        for (; *secrets; secrets++)
            for (char *at = words; **secrets && (at = strstr(at, *secrets)); at++)
                memset(at, '*', strlen(*secrets));
        for (char *at = words; (at = strpbrk(at, "\r\n\t"));)
            *at = ' ';
        PP_AUTO(pp_drop_memory) char *reason = pp_text_trim(words);
        pp_outcome_set(&outcome,
                       may_pass(status, pp_json_text(reply, "error")) ? PP_TRY_AGAIN : PP_REFUSED,
                       "HTTP %d%s%.400s", status, *reason ? ": " : "", reason);
        outcome.delay = read_retry_delay(json_object_object_get(reply, "error"));
    }
    outcome.status = status;
    return outcome;
}

char *pp_reply_token(const void *body, size_t size, int64_t *lifetime)
{
    PP_JSON reply = pp_json_parse(body, size);
    const char *token = pp_json_text(reply, "access_token");
    *lifetime = read_seconds(reply, "expires_in");
    return token && pp_text_is_word(token) ? pp_strdup(token) : NULL;
}

bool pp_is_cloud_profile_name(const char *name)
{
    return pp_text_is_word(name) && !fnmatch("projects/?*/profiles/?*", name, FNM_PATHNAME) &&
           !strpbrk(name, "?#%\\") && !strstr(name, "/.");
}

bool pp_reply_wanted_profile(const void *body, size_t size, struct pp_wanted_profile *wanted)
{
    PP_JSON reply = pp_json_parse(body, size);
    const char *name = pp_json_text(reply, "name"), *type = pp_json_text(reply, "profileType");
    if (!name || !type || strlen(name) >= sizeof wanted->name || !pp_is_cloud_profile_name(name))
        return false;
    snprintf(wanted->name, sizeof wanted->name, "%s", name);
    wanted->type = !strcmp(type, "CPU") ? "cpu" : !strcmp(type, "WALL") ? "wall" : NULL;
    wanted->duration = read_seconds(reply, "duration");
    return wanted->type && wanted->duration > 0;
}
