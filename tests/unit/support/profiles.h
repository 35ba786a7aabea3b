/* Profiles for tests, and a text that describes one whatever its ids are. */
#pragma once

#include "base/resource.h"
#include "profile/profile.h"

/* The types of variables that their scope frees. */
#define PROFILE PP_AUTO(pp_profile_drop) struct pp_profile *
#define TEXT PP_AUTO(pp_drop_memory) char *

/* From "main@app.py:3;[gc]": frames outermost first, each a marker or NAME@FILE:LINE. */
pp_id stack_from_text(struct pp_profile *profile, const char *frames);

/* With recursion, native frames, odd names, labels, and entries that no sample uses. */
struct pp_profile *random_profile(unsigned seed);

/* A sorted line for each sample. The caller frees it. */
char *describe_samples(const struct pp_profile *profile);
