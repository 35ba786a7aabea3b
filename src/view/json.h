/* What JSON views share. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>

/* Adds a string, in which bytes that are not UTF-8 are escaped; or null for NULL. */
void pp_json_add_text(json_object *object, const char *key, const char *text);

/* Adds an empty array, and returns it. */
json_object *pp_json_add_array(json_object *object, const char *key);

/* Appends an empty object, and returns it. */
json_object *pp_json_append_object(json_object *array);

/* Prints a value in one of json-c's styles. False if it is too large for json-c. */
bool pp_json_print(FILE *out, json_object *value, int style);

/* Prints the document and a line end, and frees it. */
void pp_json_finish(FILE *out, json_object *document);
