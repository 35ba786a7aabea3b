/* A profile from pprof or folded stacks, gzipped or not. The content decides, not the name. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Both return NULL on failure. The path "-" is standard input. */
struct pp_profile *pp_profile_parse(const void *bytes, size_t size, struct pp_error *error);
struct pp_profile *pp_profile_load(const char *path, struct pp_error *error);

/* Appends `path` to an stb_ds array, or for a folder the profiles in it, by name. The caller frees
 * each. */
bool pp_profile_list_files(const char *path, char ***paths, struct pp_error *error);
