#include "upload/imports.h"

struct pp_curl pp_curl;
struct pp_openssl pp_openssl;

bool pp_net_load(struct pp_error *error)
{
    if (!PP_IMPORT("libcurl.so.4", PP_CURL_IMPORTS, &pp_curl) ||
        !PP_IMPORT("libcrypto.so.3", PP_CRYPTO_IMPORTS, &pp_openssl))
        return pp_fail(error, PP_ERROR_SYSTEM,
                       "uploads need libcurl and OpenSSL 3 (%s). Install them: Debian's package is "
                       "libcurl4",
                       dlerror());
    CURLcode code = pp_curl.curl_global_init(CURL_GLOBAL_DEFAULT);
    return !code || pp_fail(error, PP_ERROR_SYSTEM, "cannot start libcurl: %s",
                            pp_curl.curl_easy_strerror(code));
}
