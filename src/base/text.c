#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/clock.h"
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

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* 0 if `text` is no unit. */
static int64_t parse_unit(const char *text)
{
    static const struct {
        const char *name;
        int64_t size;
    } units[] = {
        {"", PP_SECOND},       {"ms", PP_MILLISECOND},  {"s", PP_SECOND},        {"sec", PP_SECOND},
        {"m", 60 * PP_SECOND}, {"min", 60 * PP_SECOND}, {"h", 3600 * PP_SECOND},
    };
    for (size_t i = 0; i < PP_COUNT(units); i++) {
        size_t length = strlen(units[i].name);
        if (!strncasecmp(text, units[i].name, length) && !*skip_spaces(text + length))
            return units[i].size;
    }
    return 0;
}

bool pp_parse_duration(const char *text, int64_t *duration, struct pp_error *error)
{
    const double year = 365.0 * 24 * 3600 * PP_SECOND;
    const char *start = skip_spaces(text);
    char *end;
    double number = strtod(start, &end);
    /* strtod also takes signs, exponents, hexadecimal, "inf" and "nan". */
    bool plain = end > start && end == start + strspn(start, "0123456789.");
    int64_t unit = parse_unit(skip_spaces(end));
    if (!plain || !unit)
        return pp_fail(error, PP_ERROR_INPUT,
                       "'%s' is not a duration; give seconds (10, 1.5) or a unit (500ms, 2m, 1h)",
                       text);
    double nanoseconds = number * (double)unit + 0.5;
    if (nanoseconds < PP_MILLISECOND || nanoseconds > year)
        return pp_fail(error, PP_ERROR_INPUT,
                       "the duration '%s' is out of range; give between 1ms and a year", text);
    *duration = (int64_t)nanoseconds;
    return true;
}

bool pp_parse_size(const char *text, int64_t *size, struct pp_error *error)
{
    static const char UNITS[] = "KMGT";
    const char *start = skip_spaces(text);
    char *end;
    double bytes = strtod(start, &end);
    bool plain = end > start && end == start + strspn(start, "0123456789.");
    const char *rest = skip_spaces(end),
               *unit = *rest ? strchr(UNITS, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        bytes *= (double)(INT64_C(1024) << 10 * (unit - UNITS));
        rest += 1 + (rest[1] == 'i' || rest[1] == 'I');
    }
    rest += *rest == 'b' || *rest == 'B';
    if (!plain || *skip_spaces(rest) || bytes < 1 || bytes > (double)(INT64_C(1) << 60))
        return pp_fail(error, PP_ERROR_INPUT,
                       "'%s' is not a size; give bytes, or a unit (500K, 256M, 2G)", text);
    *size = (int64_t)bytes;
    return true;
}

struct pp_short_text pp_time_text(int64_t nanoseconds)
{
    struct pp_short_text result;
    const char *sign = nanoseconds < 0 ? "-" : "";
    double size = nanoseconds < 0 ? -(double)nanoseconds : (double)nanoseconds;
    /* Each limit is where rounding would add a digit. */
    if (size < 99.95 * PP_SECOND) {
        bool seconds = size == 0 || size >= 999.5 * PP_MILLISECOND;
        double number = size / (seconds ? PP_SECOND : PP_MILLISECOND);
        int decimals = size == 0 ? 0 : (number < 99.95) + (number < 9.995) + (number < 0.9995);
        snprintf(result.text, sizeof result.text, "%s%.*f %s", sign, decimals, number,
                 seconds ? "s" : "ms");
        return result;
    }
    bool hours = size >= 3599.5 * PP_SECOND;
    int64_t count = (int64_t)(size / (hours ? 60e9 : 1e9) + 0.5);
    snprintf(result.text, sizeof result.text, "%s%" PRId64 "%c %02d%c", sign, count / 60,
             hours ? 'h' : 'm', (int)(count % 60), hours ? 'm' : 's');
    return result;
}
