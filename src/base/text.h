/* Text that comes from a target or a user. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PP_BYTE_ORDER_MARK "\xef\xbb\xbf"

bool pp_text_is_utf8(const char *text);
/* Whether it is one word of visible ASCII, and so safe in a header. */
bool pp_text_is_word(const char *text);
/* A copy without the blank space around it. The caller frees it. */
char *pp_text_trim(const char *text);

/* A copy in which each byte that is not UTF-8 reads \xNN. The caller frees it. */
char *pp_text_escape(const char *text);

/* The same, and safe on a terminal: control characters, which start every escape sequence, and
 * characters that reorder or break a line read \xNN or \uNNNN. The caller frees it. */
char *pp_text_scrub(const char *text);

/* The terminal columns that scrubbed text takes. */
size_t pp_text_width(const char *text);

/* Scrubs, and keeps the end that fits in `columns` (at least 3) after "...": in a path or a
 * qualified name, the end says most. The caller frees it. */
char *pp_text_fit(const char *text, size_t columns);

/* The length of the longest start that ends between characters and has at most `most` bytes, */
size_t pp_text_start_in_bytes(const char *text, size_t most);
/* or that takes at most `most` columns. */
size_t pp_text_start_in_columns(const char *text, size_t most);

/* Returned by value, so that `pp_time_text(t).text` can be an argument of printf. */
struct pp_short_text {
    char text[32];
};

static inline const char *pp_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
