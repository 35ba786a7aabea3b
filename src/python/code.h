/* Code objects by address. CPython reuses a freed one's address at once, so an entry is trusted
 * only for a while: for as long again as it has been seen to last. */
#pragma once

#include "python/line_table.h"
#include "python/runtime.h"

/* The caller's own note on one instruction, dropped with the code object. */
struct pp_code_note {
    int32_t offset;
    uint32_t value;
};

struct pp_code {
    uint64_t address;
    char *name, *filename;
    int32_t first_line;
    int32_t bytecode_size;   /* In bytes, as is the next. */
    int32_t first_traceable; /* A frame that has not come this far is still being set up. */
    int32_t frame_size;      /* What it takes of the data stack, or 0 where there is none. */
    uint8_t *line_table;
    size_t line_table_size;
    struct pp_line_mark *line_marks;
    struct pp_code_note *notes;

    struct pp_code_identity {
        uint64_t name, filename, line_table;
        int32_t first_line, version;
        int64_t size;
    } identity;
    uint64_t globals; /* Of the last frame that ran it. */
    int64_t first_seen, trusted_until;
    bool address_was_reused;
};

struct pp_code_cache {
    const struct pp_runtime *runtime;
    /* If set, gets each code's file at once: only a live process shows its root and its rights. */
    struct pp_sources *sources;
    const struct pp_process *process;
    struct {
        uint64_t key;
        struct pp_code *value;
    } * entries;
    size_t bytes;
    size_t bytes_read;  /* Since the last trim, in vain too. */
    size_t frames_held; /* By all the stacks that point into it. */
    /* Rises when an entry changes or goes, which voids what callers derived from any of them. */
    uint32_t epoch;
    int spare_checks;
    int64_t spare_checks_time;
};

/* NULL if no code object is there. `globals` is that of the frame that runs it: where it differs
 * from last time, the code is checked at once. The pointer is valid until pp_code_cache_trim. */
struct pp_code *pp_code_get(struct pp_code_cache *cache, uint64_t address, uint64_t globals,
                            int64_t now);

/* For the code of a frame that looks as it did at the last sample. That is seldom a new code
 * object, and a deep stack has many such frames, so these checks are rationed. Returns whether
 * the ration allows more. */
bool pp_code_recheck(struct pp_code_cache *cache, struct pp_code *code, int64_t now);

int32_t pp_code_line(const struct pp_code_cache *cache, const struct pp_code *code, int32_t offset);

/* Empties the cache if it has outgrown its bound. It reads only so much from one call to the next.
 */
void pp_code_cache_trim(struct pp_code_cache *cache);
void pp_code_cache_clear(struct pp_code_cache *cache);
