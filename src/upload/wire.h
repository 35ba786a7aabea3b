/* The URLs and the base 64 that requests are made of. The caller frees each text. */
#pragma once

#include <stddef.h>

#include "base/error.h"

char *pp_wire_base64(const void *bytes, size_t size);
char *pp_wire_base64url(const void *bytes, size_t size); /* Without padding. */

/* Accepts http or https with no place for a secret. The error never repeats the URL. */
bool pp_wire_check_url(const char *url, struct pp_error *error);
/* `path` starts with a slash; `base` may end in one. */
char *pp_wire_join_url(const char *base, const char *path);
