/* Libraries that only some runs need. Linked in the usual way, they would take memory in every run.
 * A folder's imports.h lists a library's functions as X(NAME), and holds them in a struct. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

#include "base/resource.h"

#define PP_IMPORT_FIELD(function) __typeof__(function) *function;
#define PP_IMPORT_NAME(function) PP_TEXT_OF(function) "\0"

/* Fills a struct that was declared as LIST(PP_IMPORT_FIELD). On failure, dlerror tells why. */
#define PP_IMPORT(file, LIST, functions) pp_import(file, LIST(PP_IMPORT_NAME), functions)

bool pp_import(const char *file, const char *names, void *functions);
