#include "view/frame_kind.h"

#include <fnmatch.h>
#include <string.h>

static bool matches(const char *pattern, const char *text)
{
    return !fnmatch(pattern, text, 0);
}

enum pp_frame_kind pp_frame_kind(const struct pp_profile *profile, pp_id location)
{
    const struct pp_location *place = &profile->locations[location].key;
    const struct pp_function *function = &profile->functions[place->function].key;
    const char *file = pp_profile_text(profile, function->file);
    /* Some tools give every frame a mapping. */
    if (place->mapping && !matches("*.py", file))
        return PP_FRAME_NATIVE;
    if (!*file)
        return matches("\\[*]", pp_profile_text(profile, function->name)) ? PP_FRAME_MARKER
                                                                          : PP_FRAME_OTHER;
    if (strstr(file, "site-packages/") || strstr(file, "dist-packages/"))
        return PP_FRAME_LIBRARY;
    if (matches("<frozen *", file) || matches("*/lib/python[23]*/*", file) ||
        matches("*/lib64/python[23]*/*", file))
        return PP_FRAME_STANDARD;
    return PP_FRAME_OWN;
}

const char *pp_frame_kind_name(enum pp_frame_kind kind)
{
    static const char *const NAMES[] = {"own", "library", "standard", "native", "marker", "other"};
    return NAMES[kind];
}
