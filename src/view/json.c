#include "view/json.h"

#include "base/resource.h"
#include "base/text.h"

void pp_json_add_text(json_object *object, const char *key, const char *text)
{
    PP_AUTO(pp_drop_memory) char *valid = text ? pp_text_escape(text) : NULL;
    json_object_object_add(object, key, valid ? json_object_new_string(valid) : NULL);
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
