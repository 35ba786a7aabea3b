#include "base/setting.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/resource.h"
#include "base/text.h"

enum { MAX_FILE_BYTES = 64 << 10 };

const char *pp_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *pp_setting_file(const char *path, struct pp_error *error)
{
    PP_AUTO(pp_drop_file) FILE *file = fopen(path, "re");
    PP_AUTO(pp_drop_memory) char *text = pp_alloc(MAX_FILE_BYTES + 2);
    size_t size = file ? fread(text, 1, MAX_FILE_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        pp_fail(error, PP_ERROR_INPUT, "%s", strerror(errno));
    else if (size > MAX_FILE_BYTES)
        pp_fail(error, PP_ERROR_INPUT, "it is larger than %d KiB; check the path",
                MAX_FILE_BYTES >> 10);
    else if (strlen(text) < size)
        pp_fail(error, PP_ERROR_INPUT, "it is UTF-16 or binary; save it as UTF-8");
    else
        return pp_text_trim(text);
    return NULL;
}
