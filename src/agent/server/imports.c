#include "agent/server/imports.h"

struct pp_mhd pp_mhd;

bool pp_mhd_load(struct pp_error *error)
{
    return PP_IMPORT("libmicrohttpd.so.12", PP_MHD_IMPORTS, &pp_mhd) ||
           pp_fail(error, PP_ERROR_SYSTEM,
                   "--listen needs libmicrohttpd (%s). Install it: Debian's package is "
                   "libmicrohttpd12",
                   dlerror());
}
