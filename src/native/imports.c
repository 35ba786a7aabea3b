#include "native/imports.h"

#include <pthread.h>

struct pp_libunwind pp_libunwind;
struct pp_libelf pp_libelf;
static struct pp_error failure;

static void load(void)
{
    if (PP_IMPORT("libunwind-" PP_TEXT_OF(UNW_TARGET) ".so.8", PP_UNWIND_IMPORTS, &pp_libunwind) &&
        PP_IMPORT("libelf.so.1", PP_ELF_IMPORTS, &pp_libelf))
        pp_libelf.elf_version(EV_CURRENT);
    else
        pp_fail(&failure, PP_ERROR_SYSTEM,
                "--native needs libunwind and libelf (%s). Install them: Debian's packages are "
                "libunwind8 and libelf1",
                dlerror());
}

bool pp_imports_load(struct pp_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (failure.kind)
        *error = failure;
    return !failure.kind;
}
