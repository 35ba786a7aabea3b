#include "view/amount.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/quantity.h"
#include "base/resource.h"

struct pp_short_text pp_amount_text(double value, const char *unit)
{
    struct pp_short_text result;
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    /* No call into libm, which would add a tenth to the memory of every recording. */
    int64_t whole = (int64_t)MAX(MIN(value + copysign(0.5, value), 9e18), -9e18);
    if (!strcmp(unit, "nanoseconds"))
        return pp_time_text(whole);
    if (!strcasecmp(unit, "bytes")) {
        size_t size = 0;
        for (; fabs(value) >= 1024 && size + 1 < PP_COUNT(sizes); size++)
            value /= 1024;
        snprintf(result.text, sizeof result.text, "%.*f %s", size > 0, value, sizes[size]);
    } else {
        snprintf(result.text, sizeof result.text, "%.*f", value == (double)whole ? 0 : 2, value);
    }
    return result;
}
