#include "python/code.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/containers.h"
#include "python/objects.h"
#include "python/source.h"

enum {
    MAX_HEADER = 512,
    MAX_NAME = 1024,
    MAX_FILENAME = 4096,
    MAX_LINE_TABLE = 16 << 20,
    MAX_CACHE_BYTES = 64 << 20,
    MAX_BYTES_READ = 2 * MAX_CACHE_BYTES,
    MAX_FRAME_WORDS = 1 << 24,
    CODE_UNIT = 2,
    MAX_SPARE_CHECKS = 64,
};
#define SPARE_CHECK_INTERVAL (100 * PP_MILLISECOND)
#define MAX_TRUST (10 * PP_SECOND)

static int32_t int_or(const uint8_t *header, int32_t field, int32_t otherwise)
{
    return pp_has(field) ? pp_i32_at(header, field) : otherwise;
}

static bool read_header(const struct pp_runtime *runtime, uint64_t address,
                        uint8_t header[MAX_HEADER], struct pp_code_identity *identity)
{
    const struct pp_layout *layout = &runtime->layout;
    if (layout->code.size > MAX_HEADER ||
        !pp_read(runtime->heap, address, header, (size_t)layout->code.size) ||
        pp_u64_at(header, layout->object.type) != runtime->code_type)
        return false;
    int32_t name =
        pp_has(layout->code.qualified_name) ? layout->code.qualified_name : layout->code.name;
    *identity = (struct pp_code_identity){
        .name = pp_u64_at(header, name),
        .filename = pp_u64_at(header, layout->code.filename),
        .line_table = pp_u64_at(header, layout->code.line_table),
        .first_line = pp_i32_at(header, layout->code.first_line),
        .version = int_or(header, layout->code.version, 0),
        .size = pp_has(layout->code.bytecode)
                    ? (int64_t)pp_u64_at(header, layout->object.item_count)
                    : INT32_MAX / CODE_UNIT,
    };
    return identity->size >= 0 && identity->size <= INT32_MAX / CODE_UNIT;
}

static int64_t frame_words(const struct pp_layout *layout, const uint8_t *header)
{
    if (pp_has(layout->code.frame_words))
        return pp_i32_at(header, layout->code.frame_words);
    if (!pp_has(layout->thread.chunk))
        return 0;
    return (int64_t)(layout->frame.locals / 8) + pp_i32_at(header, layout->code.local_count) +
           pp_i32_at(header, layout->code.stack_size);
}

static size_t bytes_held(const struct pp_code *code)
{
    return code->name ? strlen(code->name) + strlen(code->filename) + code->line_table_size : 0;
}

static void release(struct pp_code *code)
{
    free(code->name);
    free(code->filename);
    free(code->line_table);
    arrfree(code->line_marks);
    arrfree(code->notes);
}

static void trust(struct pp_code *code, int64_t now)
{
    int64_t lasted = now - code->first_seen;
    code->trusted_until = now + MIN(lasted / (code->address_was_reused ? 16 : 1), MAX_TRUST);
}

/* Makes `code` describe what is at its address now. */
static bool refresh(struct pp_code_cache *cache, struct pp_code *code, int64_t now)
{
    const struct pp_runtime *runtime = cache->runtime;
    const struct pp_layout *layout = &runtime->layout;
    uint8_t header[MAX_HEADER];
    char name[MAX_NAME], filename[MAX_FILENAME];
    struct pp_code fresh = {.address = code->address, .first_seen = now, .trusted_until = now};
    cache->bytes_read += MAX_HEADER;
    if (cache->bytes_read > MAX_BYTES_READ ||
        !read_header(runtime, code->address, header, &fresh.identity))
        return false;

    /* Without a version, equal pointers prove little: the strings' addresses are reused too. */
    bool same = code->name && !memcmp(&fresh.identity, &code->identity, sizeof fresh.identity);
    if (!same || !fresh.identity.version) {
        if (!pp_read_str(runtime, fresh.identity.name, name, sizeof name) ||
            !pp_read_str(runtime, fresh.identity.filename, filename, sizeof filename))
            return false;
        cache->bytes_read += strlen(name) + strlen(filename);
        same = same && !strcmp(name, code->name) && !strcmp(filename, code->filename);
    }
    if (same) {
        trust(code, now);
        return true;
    }

    int64_t words = frame_words(layout, header);
    int32_t first_traceable = int_or(header, layout->code.first_traceable, -1);
    /* The shim under a specialised call of `__init__` is traceable only from past its end. */
    if (words < 0 || words > MAX_FRAME_WORDS || first_traceable < -1 ||
        first_traceable > INT32_MAX / CODE_UNIT)
        return false;
    /* A table over the limit costs the function its lines, and nothing else. */
    fresh.line_table =
        pp_read_bytes(runtime, fresh.identity.line_table, MAX_LINE_TABLE, &fresh.line_table_size);
    if (fresh.line_table_size <= MAX_LINE_TABLE)
        cache->bytes_read += fresh.line_table_size;
    if (!fresh.line_table)
        fresh.line_table_size = 0;
    fresh.line_marks =
        pp_line_marks(layout->code.line_format, fresh.line_table, fresh.line_table_size);
    fresh.name = pp_strdup(name);
    fresh.filename = pp_strdup(filename);
    if (cache->sources)
        pp_sources_load(cache->sources, cache->process, filename);
    fresh.first_line = fresh.identity.first_line;
    fresh.bytecode_size = (int32_t)fresh.identity.size * CODE_UNIT;
    fresh.first_traceable = first_traceable * CODE_UNIT;
    fresh.frame_size = (int32_t)words * 8;
    if (code->name) {
        fresh.address_was_reused = true;
        cache->epoch++;
        cache->spare_checks = MAX_SPARE_CHECKS;
    }
    cache->bytes += bytes_held(&fresh) - bytes_held(code);
    release(code);
    *code = fresh;
    return true;
}

struct pp_code *pp_code_get(struct pp_code_cache *cache, uint64_t address, uint64_t globals,
                            int64_t now)
{
    struct pp_code *code = hmget(cache->entries, address);
    if (!code) {
        struct pp_code first = {.address = address};
        if (!refresh(cache, &first, now))
            return NULL;
        code = pp_alloc(sizeof *code);
        *code = first;
        cache->bytes += sizeof *code;
        hmput(cache->entries, address, code);
    } else if ((now > code->trusted_until || globals != code->globals) &&
               !refresh(cache, code, now)) {
        return NULL;
    }
    code->globals = globals;
    return code;
}

bool pp_code_recheck(struct pp_code_cache *cache, struct pp_code *code, int64_t now)
{
    if (now <= code->trusted_until)
        return true;
    if (!code->address_was_reused) {
        int64_t earned = (now - cache->spare_checks_time) / SPARE_CHECK_INTERVAL;
        cache->spare_checks_time += earned * SPARE_CHECK_INTERVAL;
        cache->spare_checks = (int)MIN(cache->spare_checks + earned, MAX_SPARE_CHECKS);
        if (!cache->spare_checks)
            return false;
        cache->spare_checks--;
    }
    if (!refresh(cache, code, now))
        cache->epoch++;
    return true;
}

int32_t pp_code_line(const struct pp_code_cache *cache, const struct pp_code *code, int32_t offset)
{
    return pp_line_at(cache->runtime->layout.code.line_format, code->line_table,
                      code->line_table_size, code->line_marks, code->first_line, offset);
}

void pp_code_cache_clear(struct pp_code_cache *cache)
{
    for (ptrdiff_t i = 0; i < hmlen(cache->entries); i++) {
        release(cache->entries[i].value);
        free(cache->entries[i].value);
    }
    hmfree(cache->entries);
    cache->bytes = 0;
    cache->epoch++;
}

void pp_code_cache_trim(struct pp_code_cache *cache)
{
    cache->bytes_read = 0;
    if (cache->bytes > MAX_CACHE_BYTES)
        pp_code_cache_clear(cache);
}
