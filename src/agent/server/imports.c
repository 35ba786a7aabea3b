#include "agent/server/imports.h"

#include <dlfcn.h>

#define IMPORT(function) &&(pp_mhd.function = dlsym(library, #function))

struct pp_mhd pp_mhd;

bool pp_mhd_load(struct pp_error *error)
{
    void *library = dlopen("libmicrohttpd.so.12", RTLD_LAZY);
    return (library PP_MHD_IMPORTS(IMPORT)) ||
           pp_fail(error, PP_ERROR_SYSTEM,
                   "--listen needs libmicrohttpd (%s). Install it: Debian's package is "
                   "libmicrohttpd12",
                   dlerror());
}
