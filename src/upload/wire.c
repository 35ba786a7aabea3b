#include "upload/wire.h"

#include <resolv.h>
#include <string.h>

#include "base/resource.h"
#include "base/text.h"

char *pp_wire_base64(const void *bytes, size_t size)
{
    size_t room = (size + 2) / 3 * 4 + 1;
    char *text = pp_alloc(room);
    b64_ntop(bytes, size, text, room);
    return text;
}

char *pp_wire_base64url(const void *bytes, size_t size)
{
    char *text = pp_wire_base64(bytes, size);
    text[strcspn(text, "=")] = 0;
    for (char *at = text; (at = strpbrk(at, "+/"));)
        *at = *at == '+' ? '-' : '_';
    return text;
}

bool pp_wire_check_url(const char *url, struct pp_error *error)
{
    if (strpbrk(url, "@?#"))
        return pp_fail(error, PP_ERROR_INPUT,
                       "the URL must hold no user, password or query, since anyone can read a "
                       "command line; give secrets in variables or files (see --help)");
    bool is_http = !strncasecmp(url, "http://", 7) || !strncasecmp(url, "https://", 8);
    return (is_http && pp_text_is_word(url) && !strchr("/:", strchr(url, ':')[3])) ||
           pp_fail(error, PP_ERROR_INPUT,
                   "the URL must be http://HOST or https://HOST, with no spaces; a port and a path "
                   "may follow");
}

char *pp_wire_join_url(const char *base, const char *path)
{
    int length = strlen(base);
    while (length && base[length - 1] == '/')
        length--;
    return pp_format("%.*s%s", length, base, path);
}
