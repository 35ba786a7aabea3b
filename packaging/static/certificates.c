/* A distribution's libcurl knows where that distribution keeps its certificates. Ours must look. */
#include <curl/curl.h>
#include <unistd.h>

#include "base/resource.h"
#include "wrap.h"

static const char *find_bundle(void)
{
    static const char *const BUNDLES[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Alpine, Arch. */
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* Red Hat, Amazon Linux. */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* What that one links to. */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE. */
        "/etc/ssl/cert.pem",                                 /* Alpine. */
    };
    for (size_t i = 0; i < PP_COUNT(BUNDLES); i++)
        if (!access(BUNDLES[i], R_OK))
            return BUNDLES[i];
    return BUNDLES[0]; /* libcurl's error then names the usual place. */
}

CURL *new_transfer(void) ORIGINAL(curl_easy_init);
CURL *new_trusting_transfer(void) WRAPS(curl_easy_init);
CURL *new_trusting_transfer(void)
{
    CURL *easy = new_transfer();
    const char *bundle = find_bundle();
    curl_easy_setopt(easy, CURLOPT_CAINFO, bundle);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, bundle);
    return easy;
}
