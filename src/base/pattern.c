#include "base/pattern.h"

#include <string.h>

bool pp_pattern_compile(regex_t *regex, const char *pattern, struct pp_error *error)
{
    /* Python's users expect a digit, and POSIX would take the letter. */
    for (const char *c = pattern; (c = strchr(c, '\\')) && c[1]; c += 2)
        if (c[1] == 'd' || c[1] == 'D')
            return pp_fail(
                error, PP_ERROR_INPUT,
                "'%s' has \\%c, which POSIX regular expressions lack; write [0-9] or [^0-9]",
                pattern, c[1]);
    const int status = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (!status)
        return true;
    char fault[128];
    regerror(status, regex, fault, sizeof fault);
    return pp_fail(error, PP_ERROR_INPUT,
                   "'%s' is no regular expression (%s); put \\ before special characters", pattern,
                   fault);
}

bool pp_pattern_check(const char *pattern, struct pp_error *error)
{
    regex_t regex;
    if (!pp_pattern_compile(&regex, pattern, error))
        return false;
    regfree(&regex);
    return true;
}
