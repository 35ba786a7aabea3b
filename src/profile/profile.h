/* The in-memory profile, of which every output is a view. Strings, functions, locations, stacks
 * and label sets are interned: an id is an index into its table, and equal ids mean equal values.
 * Id 0 is the empty value of each table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef uint32_t pp_id;

/* Frames that are no function. */
#define PP_MARKER_NO_PYTHON "[no python]"
#define PP_MARKER_TRUNCATED "[truncated]"
#define PP_MARKER_SHORT_LIVED "[short-lived code]"
#define PP_MARKER_UNREADABLE "[unreadable]"
#define PP_MARKER_UNSAMPLED "[unsampled]"
#define PP_MARKER_UNKNOWN "[unknown]" /* Another tool left a stack or a name empty. */
#define PP_MARKER_GENERATED_CODE "[generated code]"
#define PP_MARKER_GIL_WAIT "[gil wait]"
#define PP_MARKER_GC "[gc]" /* Or "[gc gen 2]". */

/* Not `container`, which in Kubernetes is a name that scrapers add. */
#define PP_CONTAINER_LABEL "container_id"

/* The order of the values in a profile that pyprof records. */
enum { PP_VALUE_SAMPLES, PP_VALUE_CPU, PP_VALUE_WALL, PP_VALUE_TASK };
enum { PP_MAX_VALUES = 32 };

struct pp_value_type {
    pp_id name, unit;
};

struct pp_function {
    pp_id name, file;
    int32_t start_line;
};

/* A file of machine code. */
struct pp_mapping {
    uint64_t start, limit, file_offset;
    pp_id file, build_id;
};

struct pp_location {
    pp_id function;
    int32_t line;
    uint64_t address; /* With `mapping`, for native frames; both are 0 in a Python frame. */
    uint64_t mapping; /* A pp_id, as wide as leaves the key no padding. */
};

/* A stack is its innermost frame and the stack of that frame's callers, whose id is lower. */
struct pp_stack {
    pp_id callers, location;
};

/* A label set is its last label and the set of those before it, whose id is lower. */
struct pp_label {
    pp_id others, key;
    pp_id text, unit; /* `text` is 0 in a numeric label. */
    int64_t number;
};

struct pp_sample {
    pp_id stack, labels;
};

/* Views read these tables directly (`profile->stacks[id].key`, `hmlen(profile->stacks)`), and
 * only the functions below write them. */
struct pp_profile {
    struct {
        char *key;
    } * strings;
    struct {
        struct pp_function key;
    } * functions;
    struct {
        struct pp_mapping key;
    } * mappings;
    struct {
        struct pp_location key;
    } * locations;
    struct {
        struct pp_stack key;
    } * stacks;
    struct {
        struct pp_label key;
    } * labels;
    struct {
        struct pp_sample key;
    } * samples;
    int64_t *values; /* `type_count` for each sample. */

    struct pp_value_type types[PP_MAX_VALUES];
    size_t type_count;
    size_t default_type;
    bool is_unitless; /* Folded stacks do not say whether they count samples or nanoseconds. */
    struct pp_value_type period_type;
    int64_t period;
    int64_t start_time; /* Since the epoch. */
    int64_t duration;
    pp_id program;   /* The string that names what was recorded: the interpreter's file. */
    pp_id *comments; /* Strings for people. */
};

/* A profile with no value types. */
struct pp_profile *pp_profile_new(void);
/* One with pyprof's types: samples, cpu (the default), wall and, on request, task. */
struct pp_profile *pp_profile_new_recording(int64_t period, bool with_tasks);
/* One with the value types, times, program and comments of `model`, and no samples. */
struct pp_profile *pp_profile_new_like(const struct pp_profile *model);
void pp_profile_free(struct pp_profile *profile);
void pp_profile_drop(struct pp_profile **profile); /* For PP_AUTO. */

/* Bytes that are not UTF-8 are escaped, so that every string in a profile is valid. */
pp_id pp_profile_string(struct pp_profile *profile, const char *text);
pp_id pp_profile_bytes(struct pp_profile *profile, const void *bytes, size_t size);
/* Saves the check, for a string of another profile. */
pp_id pp_profile_valid_string(struct pp_profile *profile, const char *text);
pp_id pp_profile_intern_function(struct pp_profile *profile, struct pp_function function);
pp_id pp_profile_function(struct pp_profile *profile, const char *name, const char *file,
                          int32_t start_line);
pp_id pp_profile_mapping(struct pp_profile *profile, struct pp_mapping mapping);
pp_id pp_profile_location(struct pp_profile *profile, struct pp_location location);
/* The location of a marker frame. */
pp_id pp_profile_marker(struct pp_profile *profile, const char *name);
pp_id pp_profile_stack(struct pp_profile *profile, pp_id callers, pp_id location);
/* The same for a reader that goes down each stack from depth 0. `path` is an stb_ds array that
 * remembers the way, so that callers shared with the last stack need no lookup. */
pp_id pp_profile_descend(struct pp_profile *profile, pp_id **path, size_t depth, pp_id location);
pp_id pp_profile_intern_label(struct pp_profile *profile, struct pp_label label);
/* An empty text adds no label. */
pp_id pp_profile_text_label(struct pp_profile *profile, pp_id others, const char *key,
                            const char *text);
pp_id pp_profile_number_label(struct pp_profile *profile, pp_id others, const char *key,
                              int64_t number);

/* NULL if the set has no such label. */
const struct pp_label *pp_profile_find_label(const struct pp_profile *profile, pp_id labels,
                                             const char *key);
/* The text of a sample's label; "" if it has none. */
const char *pp_sample_label(const struct pp_profile *profile, size_t sample, const char *key);
/* The position of a value type, or -1. Letter case does not matter. */
int pp_profile_find_type(const struct pp_profile *profile, const char *name);
/* The same for a name from the user, with the default type for NULL. */
int pp_profile_choose_type(const struct pp_profile *profile, const char *name,
                           struct pp_error *error);
/* Returns the new type's position, which must be below PP_MAX_VALUES. Samples get 0 for it. */
int pp_profile_add_type(struct pp_profile *profile, const char *name, const char *unit);

/* Adds `type_count` values to the sample, and returns the sample's index. */
size_t pp_profile_add(struct pp_profile *profile, struct pp_sample sample, const int64_t *values);
/* Moves the samples into a profile that has nothing else, so that they can be added anew. */
struct pp_profile pp_profile_take_samples(struct pp_profile *profile);
void pp_profile_drop_samples(struct pp_profile *taken); /* For PP_AUTO. */
/* Drops the samples; every id stays valid. */
void pp_profile_clear_samples(struct pp_profile *profile);
/* The same for those whose entry in `kept` is false. */
void pp_profile_keep_samples(struct pp_profile *profile, const bool *kept);
int64_t pp_profile_total(const struct pp_profile *profile, size_t type);

static inline const char *pp_profile_text(const struct pp_profile *profile, pp_id string)
{
    return profile->strings[string].key;
}

static inline const struct pp_function *pp_function_at(const struct pp_profile *profile,
                                                       pp_id location)
{
    return &profile->functions[profile->locations[location].key.function].key;
}

static inline const char *pp_profile_type_name(const struct pp_profile *profile, size_t type)
{
    return pp_profile_text(profile, profile->types[type].name);
}

static inline const char *pp_profile_unit(const struct pp_profile *profile, size_t type)
{
    return pp_profile_text(profile, profile->types[type].unit);
}

static inline int64_t *pp_profile_values(const struct pp_profile *profile, size_t sample)
{
    return profile->values + sample * profile->type_count;
}

/* Values from a file can be anything. */
static inline int64_t pp_saturating_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? INT64_MIN : INT64_MAX) : sum;
}
