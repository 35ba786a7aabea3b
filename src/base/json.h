/* JSON through json-c, for text that need not be UTF-8 and documents that can be anything. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/resource.h"

/* The type of a variable that its scope frees. */
#define PP_JSON PP_AUTO(pp_json_drop) json_object *
void pp_json_drop(json_object **value);

/* NULL unless the bytes start with a JSON object. */
json_object *pp_json_parse(const void *bytes, size_t size);
/* NULL for a member that is missing, empty or no text, and if `object` is none. */
const char *pp_json_text(json_object *object, const char *key);

/* Adds a string, in which bytes that are not UTF-8 are escaped; or null for NULL. */
void pp_json_add_text(json_object *object, const char *key, const char *text);
/* The same, but NULL or an empty text adds nothing, */
void pp_json_add_given(json_object *object, const char *key, const char *text);
/* and this one keeps at most `limit` bytes. */
void pp_json_add_cut(json_object *object, const char *key, const char *text, size_t limit);
void pp_json_add_integer(json_object *object, const char *key, int64_t number);
/* These three return the empty object or array that they add. */
json_object *pp_json_add_object(json_object *object, const char *key);
json_object *pp_json_add_array(json_object *object, const char *key);
json_object *pp_json_append_object(json_object *array);

/* On one line. `value` owns it. */
const char *pp_json_line(json_object *value);
/* Prints a value in one of json-c's styles. False if it is too large for json-c. */
bool pp_json_print(FILE *out, json_object *value, int style);
/* Prints the document and a line end, and frees it. */
void pp_json_finish(FILE *out, json_object *document);
