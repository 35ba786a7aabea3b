#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Like mkdir -p -m. Succeeds if the name exists, whatever it is; sets errno on failure. */
bool pp_make_folder(const char *folder, mode_t mode);
