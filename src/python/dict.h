/* Dicts, and what Python keeps in them: attributes and modules. Any address may be garbage, and an
 * object that cannot be found is 0. */
#pragma once

#include "proc/peek.h"
#include "python/runtime.h"

/* Where a dict's tables were when it was opened. It goes stale as the target changes the dict. */
struct pp_dict {
    const struct pp_runtime *runtime;
    uint64_t indices, entries;
    uint64_t values; /* 0 unless they lie apart from the keys, which instances then share. */
    uint64_t slots, entry_count;
    uint8_t index_size;
    bool stores_hashes;
    struct pp_peek keys; /* Holds all of a small table. */
};

bool pp_dict_open(const struct pp_runtime *runtime, uint64_t object, struct pp_dict *dict);

/* Steps through the items in the order of their keys' insertion. Start with `position` at 0.
 * It gives up at a run of thousands of deleted ones. */
bool pp_dict_next(const struct pp_dict *dict, uint64_t *position, uint64_t *key, uint64_t *value);

/* These go by hash, and take a few reads however large the dict is. */
uint64_t pp_dict_find_str(const struct pp_dict *dict, const char *ascii);
uint64_t pp_dict_find_int(const struct pp_dict *dict, int64_t number);
/* Of an instance or a module. Those in __slots__ and those of its class are not found. */
uint64_t pp_attribute(const struct pp_runtime *runtime, uint64_t object, const char *name);
/* Where the attribute's value is kept, for a caller that wants to see whether it changes. */
uint64_t pp_attribute_slot(const struct pp_runtime *runtime, uint64_t object, const char *name);
uint64_t pp_module(const struct pp_runtime *runtime, uint64_t interpreter, const char *name);
