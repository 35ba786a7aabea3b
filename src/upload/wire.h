/* Small pieces of text that requests are made of. The caller frees each `char *`. */
#pragma once

#include <json-c/json.h>

#include "base/error.h"
#include "base/resource.h"

#define PP_JSON PP_AUTO(pp_wire_drop_json) json_object *
void pp_wire_drop_json(json_object **value);

/* NULL unless the bytes start with a JSON object. */
json_object *pp_wire_parse(const void *bytes, size_t size);
/* These two take anything for `object`, and return NULL for a member that is missing or, for the
 * second, is not text or is empty. */
json_object *pp_wire_member(json_object *object, const char *key);
const char *pp_wire_text(json_object *object, const char *key);
/* Sets a member to valid UTF-8 of at most `limit` bytes. No text sets nothing. */
void pp_wire_set_cut(json_object *object, const char *key, const char *text, size_t limit);
void pp_wire_set(json_object *object, const char *key, const char *text);
/* On one line. `value` owns it. */
const char *pp_wire_print(json_object *value);

char *pp_wire_base64(const void *bytes, size_t size);
char *pp_wire_base64url(const void *bytes, size_t size); /* Without padding. */

/* Whether it is one word of visible ASCII, and so safe in a header. */
bool pp_wire_is_word(const char *text);
/* Without the blank space around it. */
char *pp_wire_trim(const char *text);
/* A variable's value; NULL if it is unset or empty. */
const char *pp_wire_variable(const char *name);
/* A file of credentials, trimmed. The error repeats neither its path nor its content. */
char *pp_wire_read_file(const char *path, struct pp_error *error);

/* Accepts http or https with no place for a secret. The error never repeats the URL. */
bool pp_wire_check_url(const char *url, struct pp_error *error);
/* `path` starts with a slash; `base` may end in one. */
char *pp_wire_join_url(const char *base, const char *path);
