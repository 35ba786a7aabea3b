/* The layout of a given release: what offsets/ measured, and from 3.13 what the target publishes in
 * the _Py_DebugOffsets at the start of its runtime. */
#pragma once

#include "base/error.h"
#include "python/layout.h"
#include "python/version.h"

#if defined(__x86_64__)
#define PP_LAYOUTS "offsets/x86_64/all.inc"
#elif defined(__aarch64__)
#define PP_LAYOUTS "offsets/aarch64/all.inc"
#else
#error "No layouts have been measured for this architecture: see docs/python-versions.md"
#endif

/* False if the runtime does not begin with _Py_DebugOffsets. */
bool pp_published_version(const struct pp_memory *memory, uint64_t runtime,
                          struct pp_version *version);

/* As measured. Fails with UNSUPPORTED; the message is to follow the version's name. */
bool pp_layout_for(const struct pp_version *version, struct pp_layout *layout,
                   struct pp_error *error);

/* The same, corrected by what the target publishes. */
bool pp_layout_read(const struct pp_memory *memory, uint64_t runtime,
                    const struct pp_version *version, struct pp_layout *layout,
                    struct pp_error *error);
