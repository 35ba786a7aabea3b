/* What servers answer. The parsers take any bytes, and need neither libcurl nor OpenSSL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PP_MAX_REPLY_BYTES = 64 << 10 }; /* The rest of a longer one is never read. */

enum pp_verdict {
    PP_ACCEPTED,
    PP_TRY_AGAIN,
    PP_MISCONFIGURED, /* Nothing was sent, and nothing will be until a person steps in. */
    PP_REFUSED,       /* For good. */
};

struct pp_outcome {
    enum pp_verdict verdict;
    int status;    /* Of HTTP; 0 without a reply. */
    int64_t delay; /* That the server asked for, or 0. */
    char reason[512];
};

/* Returns whether the verdict is PP_ACCEPTED. */
bool pp_outcome_set(struct pp_outcome *outcome, enum pp_verdict verdict, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Understands the errors of Google's APIs, OAuth and Connect, and quotes any other. `secrets` ends
 * in NULL; a server that repeats one does not get it into the reason. */
struct pp_outcome pp_reply_judge(int status, const void *body, size_t size,
                                 const char *const *secrets);

/* An OAuth access token that is safe in a header, for the caller to free; or NULL. */
char *pp_reply_token(const void *body, size_t size, int64_t *lifetime);

/* The profile that Cloud Profiler's CreateProfile asks for. */
struct pp_wanted_profile {
    char name[512];   /* Safe in a URL's path. */
    const char *type; /* "cpu" or "wall". */
    int64_t duration;
};

bool pp_reply_wanted_profile(const void *body, size_t size, struct pp_wanted_profile *wanted);
bool pp_is_cloud_profile_name(const char *name);
