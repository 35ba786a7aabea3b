/* The libraries that pyprof otherwise loads on demand are linked in, and looked up here. */
#include "native/imports.h"

#include <string.h>

#include "agent/server/imports.h"
#include "base/resource.h"
#include "upload/imports.h"
#include "wrap.h"

#define ENTRY(function) {PP_QUOTED(function), (void *)function},

/* clang-format off */
static const struct {
    const char *name;
    void *address;
} LINKED[] = {
    PP_UNWIND_IMPORTS(ENTRY)
    PP_ELF_IMPORTS(ENTRY)
    PP_CURL_IMPORTS(ENTRY)
    PP_CRYPTO_IMPORTS(ENTRY)
    PP_MHD_IMPORTS(ENTRY)
};
/* clang-format on */

void *open_linked(const char *file, int mode) WRAPS(dlopen);
void *open_linked(const char *file, int mode)
{
    (void)file;
    (void)mode;
    return (void *)LINKED;
}

void *find_linked(void *library, const char *name) WRAPS(dlsym);
void *find_linked(void *library, const char *name)
{
    (void)library;
    for (size_t i = 0; i < PP_COUNT(LINKED); i++)
        if (!strcmp(name, LINKED[i].name))
            return LINKED[i].address;
    return NULL;
}
