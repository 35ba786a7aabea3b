#include "native/imports.h"

#include <dlfcn.h>
#include <pthread.h>

#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)
#define IMPORT(function) &&(pp_imports.function = dlsym(library, TEXT_OF(function)))

struct pp_imports pp_imports;
static struct pp_error failure;

static void load(void)
{
    void *library = dlopen("libunwind-" TEXT_OF(UNW_TARGET) ".so.8", RTLD_LAZY);
    if (library PP_UNWIND_IMPORTS(IMPORT) && (library = dlopen("libelf.so.1", RTLD_LAZY))
                                                 PP_ELF_IMPORTS(IMPORT))
        pp_imports.elf_version(EV_CURRENT);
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
