#include "upload/pieces.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/containers.h"
#include "profile/merge.h"
#include "profile/pprof.h"
#include "profile/stacks.h"

struct cutter {
    struct pp_profile *whole; /* Of one type, without labels or zeros. */
    const struct pp_piece_rules *rules;
    struct pp_bytes *pieces;
};

static struct pp_profile *extract(const struct pp_profile *profile, const char *type)
{
    struct pp_profile *whole = pp_profile_new();
    pp_profile_add_type(whole, type, "nanoseconds");
    whole->period_type = whole->types[0];
    whole->period = MAX(profile->period, 1);
    whole->start_time = profile->start_time;
    whole->duration = profile->duration;
    whole->program = pp_profile_string(whole, pp_profile_text(profile, profile->program));

    PP_AUTO(pp_drop_array) const char **keys = NULL;
    PP_AUTO(pp_drop_memory) bool *listed = pp_alloc(shlenu(profile->strings));
    for (size_t id = 1; id < hmlenu(profile->labels); id++) {
        pp_id key = profile->labels[id].key.key;
        if (!listed[key])
            arrput(keys, pp_profile_text(profile, key));
        listed[key] = true;
    }
    arrput(keys, NULL);
    pp_profile_merge_without(whole, profile, keys);

    PP_AUTO(pp_drop_memory) bool *kept = pp_alloc(hmlenu(whole->samples));
    for (size_t i = 0; i < hmlenu(whole->samples); i++)
        kept[i] = whole->values[i] > 0;
    pp_profile_keep_samples(whole, kept);
    return whole;
}

static pp_id limit_depth(struct pp_profile *profile, pp_id stack, size_t limit)
{
    size_t depth = pp_stack_depth(profile, stack);
    if (depth <= limit)
        return stack;
    for (; depth >= limit; depth--)
        stack = profile->stacks[stack].key.callers;
    return pp_profile_stack(profile, stack, pp_profile_marker(profile, PP_MARKER_TRUNCATED));
}

static struct pp_bytes encode(struct cutter *cutter, size_t first, size_t count, size_t depth)
{
    struct pp_profile *whole = cutter->whole;
    PP_AUTO(pp_drop_array) pp_id *stacks = NULL;
    for (size_t i = first; i < first + count; i++)
        arrput(stacks, limit_depth(whole, whole->samples[i].key.stack, depth));
    struct pp_value_type counts = {pp_profile_string(whole, "samples"),
                                   pp_profile_string(whole, "count")};

    /* The piece borrows every table but the samples, so those must not grow from here on. */
    PP_AUTO(pp_profile_drop_samples) struct pp_profile piece = *whole;
    piece.samples = NULL;
    piece.values = NULL;
    piece.start_time += arrlen(cutter->pieces) * PP_MILLISECOND;
    if (cutter->rules->with_counts) {
        piece.types[1] = piece.types[0];
        piece.types[0] = counts;
        piece.type_count = 2;
        piece.default_type = 1;
    }
    for (size_t i = 0; i < count; i++) {
        int64_t time = whole->values[first + i];
        const int64_t values[] = {(time + whole->period / 2) / whole->period, time};
        pp_profile_add(&piece, (struct pp_sample){.stack = stacks[i]},
                       values + !cutter->rules->with_counts);
    }

    struct pp_bytes bytes;
    struct pp_error error;
    FILE *out = pp_open_memory(&bytes.data, &bytes.size);
    if (!pp_pprof_write(&piece, out, &error))
        pp_out_of_memory(); /* Nothing else fails here. */
    pp_close_memory(out);
    return bytes;
}

/* A gzip stream ends with it. */
static size_t inflated_size(struct pp_bytes gzip)
{
    uint32_t size;
    memcpy(&size, gzip.data + gzip.size - sizeof size, sizeof size);
    return le32toh(size);
}

/* Makes a piece of up to `count` samples, and returns how many it took. */
static size_t cut_piece(struct cutter *cutter, size_t first, size_t count)
{
    const struct pp_piece_rules *rules = cutter->rules;
    for (size_t depth = rules->depth;;) {
        struct pp_bytes piece = encode(cutter, first, count, depth);
        size_t size = inflated_size(piece);
        if (size <= rules->bytes || depth == 1) {
            arrput(cutter->pieces, piece);
            return count;
        }
        free(piece.data);
        if (rules->samples && count > 1)
            count = MAX(1, count * rules->bytes / size * 3 / 4);
        else
            depth = depth * 3 / 4;
    }
}

struct pp_bytes *pp_pieces_cut(const struct pp_profile *profile, const char *type,
                               const struct pp_piece_rules *rules)
{
    PP_AUTO(pp_profile_drop) struct pp_profile *whole = extract(profile, type);
    if (rules->oldest && whole->duration > rules->oldest)
        whole->start_time += whole->duration - rules->oldest;
    struct cutter cutter = {whole, rules, NULL};
    size_t total = hmlenu(whole->samples), done = 0;
    size_t wanted = rules->samples ? rules->samples : total;
    do {
        size_t taken = cut_piece(&cutter, done, MIN(wanted, total - done));
        done += taken;
        wanted = MIN(taken + taken / 4 + 1, rules->samples); /* The next is likely to be alike. */
    } while (done < total);
    return cutter.pieces;
}

void pp_pieces_drop(struct pp_bytes **pieces)
{
    PP_EACH (piece, *pieces)
        free(piece->data);
    arrfree(*pieces);
}
