/* libcurl and OpenSSL, which would triple the memory of every run. */
#pragma once

#define CURL_DISABLE_TYPECHECK /* Its macros have the functions' names. */
#include <curl/curl.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "base/error.h"
#include "base/import.h"

#undef curl_easy_setopt
#undef curl_easy_getinfo

/* clang-format off */
#define PP_CURL_IMPORTS(X) \
    X(curl_global_init) X(curl_easy_init) X(curl_easy_setopt) X(curl_easy_getinfo) \
    X(curl_easy_cleanup) X(curl_easy_strerror) X(curl_easy_escape) X(curl_free) \
    X(curl_slist_append) X(curl_slist_free_all) X(curl_multi_init) X(curl_multi_add_handle) \
    X(curl_multi_remove_handle) X(curl_multi_perform) X(curl_multi_poll) X(curl_multi_wakeup) \
    X(curl_multi_info_read) X(curl_multi_cleanup)
#define PP_CRYPTO_IMPORTS(X) \
    X(BIO_new_mem_buf) X(BIO_free) X(PEM_read_bio_PrivateKey) X(EVP_PKEY_is_a) X(EVP_PKEY_free) \
    X(EVP_MD_CTX_new) X(EVP_MD_CTX_free) X(EVP_sha256) X(EVP_DigestSignInit) X(EVP_DigestSign) \
    X(EVP_Digest)
/* clang-format on */

extern struct pp_curl {
    PP_CURL_IMPORTS(PP_IMPORT_FIELD)
} pp_curl;
extern struct pp_openssl {
    PP_CRYPTO_IMPORTS(PP_IMPORT_FIELD)
} pp_openssl;

/* Must have succeeded before any of them is used. */
bool pp_net_load(struct pp_error *error);
