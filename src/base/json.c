#include "base/json.h"

#include <limits.h>

#include "base/text.h"

void pp_json_drop(json_object **value)
{
    json_object_put(*value);
}

json_object *pp_json_parse(const void *bytes, size_t size)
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

const char *pp_json_text(json_object *object, const char *key)
{
    json_object *member = json_object_object_get(object, key);
    const char *text = json_object_get_string_len(member) ? json_object_get_string(member) : "";
    return *text ? text : NULL;
}

void pp_json_add_cut(json_object *object, const char *key, const char *text, size_t limit)
{
    if (!text || !*text)
        return;
    PP_AUTO(pp_drop_memory) char *valid = pp_text_escape(text);
    size_t length = pp_text_start_in_bytes(valid, limit);
    json_object_object_add(object, key, json_object_new_string_len(valid, length));
}

void pp_json_add_given(json_object *object, const char *key, const char *text)
{
    pp_json_add_cut(object, key, text, INT_MAX);
}

void pp_json_add_text(json_object *object, const char *key, const char *text)
{
    PP_AUTO(pp_drop_memory) char *valid = text ? pp_text_escape(text) : NULL;
    json_object_object_add(object, key, valid ? json_object_new_string(valid) : NULL);
}

void pp_json_add_integer(json_object *object, const char *key, int64_t number)
{
    json_object_object_add(object, key, json_object_new_int64(number));
}

json_object *pp_json_add_object(json_object *object, const char *key)
{
    json_object *member = json_object_new_object();
    json_object_object_add(object, key, member);
    return member;
}

json_object *pp_json_add_array(json_object *object, const char *key)
{
    json_object *array = json_object_new_array();
    json_object_object_add(object, key, array);
    return array;
}

json_object *pp_json_append_object(json_object *array)
{
    json_object *item = json_object_new_object();
    json_object_array_add(array, item);
    return item;
}

const char *pp_json_line(json_object *value)
{
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

bool pp_json_print(FILE *out, json_object *value, int style)
{
    const char *text =
        json_object_to_json_string_ext(value, style | JSON_C_TO_STRING_NOSLASHESCAPE);
    /* json-c leaves DEL and the C1 controls as they are, and a terminal may obey them. */
    for (const unsigned char *c = (const void *)text; c && *c; c++) {
        if (*c == 0x7f || (*c == 0xc2 && c[1] < 0xa0))
            fprintf(out, "\\u%04x", *c == 0x7f ? *c : *++c);
        else
            fputc_unlocked(*c, out);
    }
    return text;
}

void pp_json_finish(FILE *out, json_object *document)
{
    pp_json_print(out, document, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
    fputc('\n', out);
    json_object_put(document);
}
