#include "upload/wire.h"

#include <errno.h>
#include <limits.h>
#include <resolv.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { MAX_FILE_BYTES = 64 << 10 };

void pp_wire_drop_json(json_object **value)
{
    json_object_put(*value);
}

json_object *pp_wire_parse(const void *bytes, size_t size)
{
    if (!size || size > INT_MAX)
        return NULL;
    json_tokener *tokener = json_tokener_new();
    json_object *value = json_tokener_parse_ex(tokener, bytes, size);
    json_tokener_free(tokener);
    if (json_object_is_type(value, json_type_object))
        return value;
    json_object_put(value);
    return NULL;
}

json_object *pp_wire_member(json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

const char *pp_wire_text(json_object *object, const char *key)
{
    json_object *member = pp_wire_member(object, key);
    const char *text = json_object_get_string_len(member) ? json_object_get_string(member) : "";
    return *text ? text : NULL;
}

void pp_wire_set_cut(json_object *object, const char *key, const char *text, size_t limit)
{
    if (!text || !*text)
        return;
    PP_AUTO(pp_drop_memory) char *valid = pp_text_escape(text);
    size_t length = strnlen(valid, limit);
    while ((valid[length] & 0xc0) == 0x80) /* Inside a character. */
        length--;
    json_object_object_add(object, key, json_object_new_string_len(valid, length));
}

void pp_wire_set(json_object *object, const char *key, const char *text)
{
    pp_wire_set_cut(object, key, text, INT_MAX);
}

const char *pp_wire_print(json_object *value)
{
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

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

bool pp_wire_is_word(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    while (*at > ' ' && *at <= '~')
        at++;
    return *text && !*at;
}

char *pp_wire_trim(const char *text)
{
    static const char blank[] = " \t\r\n", byte_order_mark[] = "\xef\xbb\xbf";
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
        text += strlen(byte_order_mark);
    text += strspn(text, blank);
    int length = strlen(text);
    while (length && strchr(blank, text[length - 1]))
        length--;
    return pp_format("%.*s", length, text);
}

const char *pp_wire_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *pp_wire_read_file(const char *path, struct pp_error *error)
{
    PP_AUTO(pp_drop_file) FILE *file = fopen(path, "re");
    PP_AUTO(pp_drop_memory) char *text = pp_alloc(MAX_FILE_BYTES + 2);
    size_t size = file ? fread(text, 1, MAX_FILE_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        pp_fail(error, PP_ERROR_INPUT, "%s", strerror(errno));
    else if (size > MAX_FILE_BYTES)
        pp_fail(error, PP_ERROR_INPUT, "it is larger than %d KiB; check the path",
                MAX_FILE_BYTES >> 10);
    else if (strlen(text) < size)
        pp_fail(error, PP_ERROR_INPUT, "it is UTF-16 or binary; save it as UTF-8");
    else
        return pp_wire_trim(text);
    return NULL;
}

bool pp_wire_check_url(const char *url, struct pp_error *error)
{
    if (strpbrk(url, "@?#"))
        return pp_fail(error, PP_ERROR_INPUT,
                       "the URL must hold no user, password or query, since anyone can read a "
                       "command line; give secrets in variables or files (see --help)");
    bool is_http = !strncasecmp(url, "http://", 7) || !strncasecmp(url, "https://", 8);
    return (is_http && pp_wire_is_word(url) && !strchr("/:", strchr(url, ':')[3])) ||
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
