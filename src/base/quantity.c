#include "base/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/resource.h"

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Returns what follows it, or NULL. strtod also takes signs, exponents, hexadecimal and "inf". */
static const char *take_number(const char *text, double *number)
{
    const char *start = skip_spaces(text);
    char *end;
    *number = strtod(start, &end);
    return end > start && end == start + strspn(start, "0123456789.") ? skip_spaces(end) : NULL;
}

/* 0 if `text` is no unit. */
static int64_t parse_time_unit(const char *text)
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
    double number;
    const char *rest = take_number(text, &number);
    int64_t unit = rest ? parse_time_unit(rest) : 0;
    if (!unit)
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

/* 0 if `text` is no unit. */
static int64_t parse_size_unit(const char *text)
{
    static const char UNITS[] = "KMGT";
    const char *unit = *text ? strchr(UNITS, toupper((unsigned char)*text)) : NULL;
    if (unit)
        text += 1 + (text[1] == 'i' || text[1] == 'I');
    text += *text == 'b' || *text == 'B';
    return *skip_spaces(text) ? 0 : unit ? INT64_C(1024) << 10 * (unit - UNITS) : 1;
}

bool pp_parse_size(const char *text, int64_t *size, struct pp_error *error)
{
    double number;
    const char *rest = take_number(text, &number);
    /* Were a bare number bytes, a forgotten M would have every older profile deleted. */
    double bytes = rest && *rest ? number * (double)parse_size_unit(rest) : 0;
    if (!(bytes >= 1) || bytes > (double)(INT64_C(1) << 60))
        return pp_fail(error, PP_ERROR_INPUT,
                       "'%s' is not a size; give a number and its unit (500K, 256M, 2G)", text);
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
