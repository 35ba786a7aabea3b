#include "profile/folded.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/text.h"
#include "profile/limits.h"

struct span {
    const char *start, *end;
};

struct reader {
    struct pp_profile *profile;
    struct pp_error *error;
    pp_id *locations; /* By the string that is a frame's whole text; 0 until it is taken apart. */
    pp_id *path;
};

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static struct span trim(struct span span)
{
    while (span.start < span.end && is_blank(*span.start))
        span.start++;
    while (span.start < span.end && is_blank(span.end[-1]))
        span.end--;
    return span;
}

static pp_id intern(struct pp_profile *profile, struct span span)
{
    return pp_profile_bytes(profile, span.start, span.end - span.start);
}

/* The bracket that opens a final " (...)", or NULL. */
static const char *find_place(struct span frame)
{
    int depth = 0;
    for (const char *at = frame.end - 1; frame.end[-1] == ')' && at > frame.start + 1; at--)
        if (!(depth += (*at == ')') - (*at == '(')))
            return at[-1] == ' ' ? at : NULL;
    return NULL;
}

static pp_id parse_frame(struct pp_profile *profile, struct span frame)
{
    struct pp_function function = {.name = intern(profile, frame)};
    struct pp_location location = {0};
    const char *bracket = find_place(frame);
    if (bracket) {
        struct span file = {bracket + 1, frame.end - 1};
        const char *colon = memrchr(file.start, ':', file.end - file.start);
        size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
        if (digits && digits < 10 && colon + 1 + digits == file.end) {
            location.line = (int32_t)strtol(colon + 1, NULL, 10);
            file.end = colon;
        }
        pp_id path = intern(profile, file);
        /* In "thread (1234)" the brackets are part of the name. */
        if (file.end == colon || !path || strpbrk(pp_profile_text(profile, path), "./<"))
            function = (struct pp_function){
                intern(profile, (struct span){frame.start, bracket - 1}), .file = path};
    }
    location.function = pp_profile_intern_function(profile, function);
    return pp_profile_location(profile, location);
}

static pp_id read_frame(struct reader *reader, struct span frame)
{
    pp_id text = intern(reader->profile, frame);
    while (arrlenu(reader->locations) <= text)
        arrput(reader->locations, 0);
    if (!reader->locations[text])
        reader->locations[text] = parse_frame(reader->profile, frame);
    return reader->locations[text];
}

/* Takes the last word off the line. */
static bool take_count(struct span *line, int64_t *count, struct pp_error *error)
{
    struct span word = {line->end, line->end};
    while (word.start > line->start && !is_blank(word.start[-1]))
        word.start--;
    line->end = word.start;
    *count = 0;
    for (const char *at = word.start; at < word.end; at++)
        if (!isdigit((unsigned char)*at) || __builtin_mul_overflow(*count, 10, count) ||
            __builtin_add_overflow(*count, *at - '0', count)) {
            int shown = MIN(word.end - word.start, 40);
            return pp_fail(error, PP_ERROR_INPUT,
                           "it ends in '%.*s', which is no count; a line of folded stacks reads "
                           "'main;work 12', with a whole number below 2^63",
                           shown, word.end - shown);
        }
    return true;
}

static bool read_line(struct reader *reader, struct span line)
{
    struct pp_profile *profile = reader->profile;
    int64_t count;
    if (!take_count(&line, &count, reader->error))
        return false;
    pp_id stack = 0;
    for (size_t depth = 0; line.start < line.end;) {
        const char *separator = memchr(line.start, ';', line.end - line.start);
        struct span frame = trim((struct span){line.start, separator ? separator : line.end});
        line.start = separator ? separator + 1 : line.end;
        if (frame.start == frame.end)
            continue;
        if (!pp_within_limit(depth + 1, PP_MAX_DEPTH, "frames in one stack", reader->error))
            return false;
        stack = pp_profile_descend(profile, &reader->path, depth++, read_frame(reader, frame));
    }
    if (!stack)
        stack = pp_profile_stack(profile, 0, pp_profile_marker(profile, PP_MARKER_UNKNOWN));
    pp_profile_add(profile, (struct pp_sample){.stack = stack}, &count);
    return pp_within_limit(shlenu(profile->strings), PP_MAX_ENTRIES, "names", reader->error) &&
           pp_within_limit(hmlenu(profile->stacks), PP_MAX_CALL_PATHS, "call paths", reader->error);
}

static bool read_lines(struct reader *reader, struct span text)
{
    for (size_t number = 1; text.start < text.end; number++) {
        /* Files that were joined have one each. */
        if (text.end - text.start >= 3 && !memcmp(text.start, PP_BYTE_ORDER_MARK, 3))
            text.start += 3;
        const char *end = text.start;
        while (end < text.end && *end != '\n' && *end != '\r')
            end++;
        struct span line = trim((struct span){text.start, end});
        if (line.start < line.end && *line.start != '#' && !read_line(reader, line))
            return pp_error_wrap(reader->error, "line %zu", number);
        text.start = end + (end < text.end) + (text.end - end > 1 && !memcmp(end, "\r\n", 2));
    }
    return hmlen(reader->profile->samples) ||
           pp_fail(reader->error, PP_ERROR_INPUT, "it is empty; record or copy it again");
}

struct pp_profile *pp_folded_read(const char *text, size_t size, struct pp_error *error)
{
    struct reader reader = {.profile = pp_profile_new(), .error = error};
    pp_profile_add_type(reader.profile, "samples", "count");
    reader.profile->is_unitless = true;
    bool read = read_lines(&reader, (struct span){text, text + size});
    arrfree(reader.locations);
    arrfree(reader.path);
    if (read)
        return reader.profile;
    pp_profile_free(reader.profile);
    return NULL;
}
