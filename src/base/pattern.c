#include "base/pattern.h"

bool pp_pattern_compile(regex_t *regex, const char *pattern, struct pp_error *error)
{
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
