#include "upload/imports.h"

#include <dlfcn.h>

#define IMPORT(function) &&(pp_net.function = dlsym(library, #function))

struct pp_net pp_net;

bool pp_net_load(struct pp_error *error)
{
    void *library = dlopen("libcurl.so.4", RTLD_LAZY);
    if (!(library PP_CURL_IMPORTS(IMPORT) && (library = dlopen("libcrypto.so.3", RTLD_LAZY))
                                                 PP_CRYPTO_IMPORTS(IMPORT)))
        return pp_fail(error, PP_ERROR_SYSTEM,
                       "uploads need libcurl and OpenSSL 3 (%s). Install them: Debian's package is "
                       "libcurl4",
                       dlerror());
    CURLcode code = pp_net.curl_global_init(CURL_GLOBAL_DEFAULT);
    return !code || pp_fail(error, PP_ERROR_SYSTEM, "cannot start libcurl: %s",
                            pp_net.curl_easy_strerror(code));
}
