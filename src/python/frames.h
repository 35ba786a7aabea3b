/* One thread state's chain of frames, walked in a snapshot and checked down to its root. */
#pragma once

#include "proc/snapshot.h"
#include "python/code.h"

enum { PP_MAX_FRAMES = 20000 };

enum pp_frame_owner { PP_OWNER_THREAD, PP_OWNER_GENERATOR, PP_OWNER_OBJECT, PP_OWNER_ENTRY };

/* A frame as the target holds it. */
struct pp_raw_frame {
    uint64_t address, code, instruction, globals;
    uint32_t bytecode_copy;
    uint8_t owner;
    bool is_entry; /* The first frame of a call to the eval loop, where no entry frame marks it. */
};

static inline bool pp_is_same_call(const struct pp_raw_frame *a, const struct pp_raw_frame *b)
{
    return a->address == b->address && a->code == b->code && a->globals == b->globals;
}

static inline bool pp_is_same_place(const struct pp_raw_frame *a, const struct pp_raw_frame *b)
{
    return pp_is_same_call(a, b) && a->instruction == b->instruction;
}

struct pp_frame {
    struct pp_raw_frame raw;
    struct pp_code *code; /* NULL in a frame that Python itself would not show. */
    int32_t offset;       /* Into the bytecode. */
    uint32_t note;        /* The caller's. */
    uint64_t floor;       /* Where the data stack ends with this frame and its callers on it. */
};

/* Kept from one walk to the next, so that frames that have not changed cost next to nothing. */
struct pp_frames {
    struct pp_frame *items; /* Root first. */
    size_t noted;           /* How many items still deserve the note that the caller gave them. */
    size_t kept;            /* How many were the same calls in the walk before. */
    uint64_t cframe;        /* That of the innermost eval loop, where there are any. */
    size_t *held;           /* The count in the code cache, which must outlast these. */
    uint32_t epoch;
    bool truncated; /* The root end is missing. */
    bool attached;  /* Its thread is running Python; only free-threaded builds need this. */
};

enum pp_walk_result {
    PP_WALK_WHOLE,
    /* True if the thread stood still in the middle of a call, a return or a yield. If it was
     * moving, this says only that it was. */
    PP_WALK_REPAIRED,
    PP_WALK_TORN,
    /* The chain ends at a suspended generator. That has yielded meanwhile, unless the thread stood
     * still: 3.9 gives it no caller while it passes an exception on to what it awaits. */
    PP_WALK_ROOTLESS,
    PP_WALK_STALE, /* Another thread state, or none, is at that address now. */
};

struct pp_data_chunk {
    uint64_t start, end; /* Of its frames. */
};

/* Scratch space that all walks can share. */
struct pp_walker {
    struct pp_snapshot snapshot;
    struct pp_raw_frame *chain;   /* Innermost first, */
    struct pp_data_chunk *chunks; /* as are these. */
    struct pp_frame *resolved;
    bool accepts_rootless; /* As a truncated stack. */
};

/* Walks the snapshot that the caller has just taken. A failure leaves `frames` a stack that an
 * earlier walk found, or an empty one. */
enum pp_walk_result pp_walk(struct pp_walker *walker, struct pp_code_cache *codes,
                            uint64_t thread_state, uint64_t id, int64_t now,
                            struct pp_frames *frames);

/* Fills in the rest of a frame from its `raw` part. False if that is no frame. */
bool pp_frame_resolve(struct pp_code_cache *codes, int64_t now, struct pp_frame *frame);

void pp_walker_free(struct pp_walker *walker);
void pp_frames_free(struct pp_frames *frames);
