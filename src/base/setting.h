/* Settings that come from elsewhere than the command line. */
#pragma once

#include "base/error.h"

/* A variable's value; NULL if it is unset or empty. */
const char *pp_variable(const char *name);
/* A small file, trimmed, for the caller to free. It may hold a secret, so the error repeats neither
 * its path nor its content. */
char *pp_setting_file(const char *path, struct pp_error *error);
