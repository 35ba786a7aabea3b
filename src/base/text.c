#include "base/text.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/resource.h"

/* The length of the character at `text`, or 0 if it is malformed, overlong or a surrogate.
 * mbrtowc would depend on the locale, and lets code points above U+10FFFF through. */
static size_t decode(const char *text, uint32_t *character)
{
    static const uint32_t lowest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t value = bytes[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < lowest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *character = value;
    return length;
}

bool pp_text_is_utf8(const char *text)
{
    uint32_t character;
    for (size_t length; *text; text += length)
        if (!(length = decode(text, &character)))
            return false;
    return true;
}

static bool steers_terminal(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||     /* C0, DEL, C1. */
           character == 0x61c || character == 0x200e || character == 0x200f || /* Bidi marks. */
           (character >= 0x2028 && character <= 0x202e) || /* Line breaks and bidi overrides. */
           (character >= 0x2066 && character <= 0x2069);   /* Bidi isolates. */
}

static char *escape(const char *text, bool for_terminal)
{
    char *escaped = pp_alloc(strlen(text) * strlen("\\xNN") + 1), *end = escaped;
    while (*text) {
        uint32_t character;
        size_t length = decode(text, &character);
        if (!length || (for_terminal && steers_terminal(character)))
            end += sprintf(end, length > 1 ? "\\u%04x" : "\\x%02x", character);
        else
            end = mempcpy(end, text, length);
        text += length ? length : 1;
    }
    return escaped;
}

char *pp_text_escape(const char *text)
{
    return escape(text, false);
}

char *pp_text_scrub(const char *text)
{
    return escape(text, true);
}

/* Steps over one character. Only text beyond ASCII pays for loading a locale. */
static size_t take_columns(const char **text)
{
    static __thread locale_t utf8;
    uint32_t character;
    size_t length = decode(*text, &character);
    *text += length ? length : 1;
    if (length <= 1)
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t previous = uselocale(utf8);
    int columns = wcwidth((wchar_t)character);
    uselocale(previous);
    return columns < 0 ? 1 : columns;
}

size_t pp_text_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += take_columns(&text);
    return width;
}

char *pp_text_fit(const char *text, size_t columns)
{
    PP_AUTO(pp_drop_memory) char *scrubbed = pp_text_scrub(text);
    const char *kept = scrubbed;
    size_t width = pp_text_width(kept);
    const char *ellipsis = width > columns ? "..." : "";
    while (*kept && width + strlen(ellipsis) > columns)
        width -= take_columns(&kept);
    return pp_format("%s%s", ellipsis, kept);
}

size_t pp_text_start_in_bytes(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

size_t pp_text_start_in_columns(const char *text, size_t most)
{
    const char *end = text, *next = text;
    for (size_t width = 0; *next && (width += take_columns(&next)) <= most;)
        end = next;
    return end - text;
}

bool pp_text_is_word(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    while (*at > ' ' && *at <= '~')
        at++;
    return *text && !*at;
}

char *pp_text_trim(const char *text)
{
    static const char blank[] = " \t\r\n";
    if (!strncmp(text, PP_BYTE_ORDER_MARK, strlen(PP_BYTE_ORDER_MARK)))
        text += strlen(PP_BYTE_ORDER_MARK);
    text += strspn(text, blank);
    int length = strlen(text);
    while (length && strchr(blank, text[length - 1]))
        length--;
    return pp_format("%.*s", length, text);
}
