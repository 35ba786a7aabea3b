#include "agent/server/gate.h"

#include <stdlib.h>
#include <string.h>

#include "base/setting.h"
#include "base/text.h"

bool pp_gate_find_token(const char *path, char **token, struct pp_error *error)
{
    const char *variable = pp_variable(PP_TOKEN_VARIABLE);
    *token = path ? pp_setting_file(path, error) : variable ? pp_text_trim(variable) : NULL;
    if (path && !*token) /* The path stays unsaid: it may be the token, given by mistake. */
        return pp_error_wrap(error, "cannot read the file of --listen-token-file");
    return !*token || pp_text_is_word(*token) ||
           pp_fail(error, PP_ERROR_INPUT, "%s must hold a token: one word of visible ASCII",
                   path ? "the file of --listen-token-file" : PP_TOKEN_VARIABLE);
}

/* Its time depends on the guess's length alone. OpenSSL's comparison is loaded only for uploads. */
static bool is_token(const char *guess, const char *token)
{
    size_t guess_length = strlen(guess), length = strlen(token);
    volatile size_t difference = guess_length ^ length;
    for (size_t i = 0; i < guess_length; i++)
        difference |= (unsigned char)(guess[i] ^ token[i % length]);
    return !difference;
}

bool pp_gate_has_token(struct MHD_Connection *connection, const char *token)
{
    static const char BEARER[] = "Bearer ";
    const char *header = pp_mhd.MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
                                                            MHD_HTTP_HEADER_AUTHORIZATION);
    if (header && !strncasecmp(header, BEARER, strlen(BEARER)))
        return is_token(header + strlen(BEARER), token);
    char *password = NULL;
    char *user = pp_mhd.MHD_basic_auth_get_username_password(connection, &password);
    bool right = password && is_token(password, token);
    pp_mhd.MHD_free(user);
    pp_mhd.MHD_free(password);
    return right;
}

bool pp_gate_is_direct(const char *host)
{
    if (!host || *host == '[')
        return true;
    size_t length = strcspn(host, ":");
    return strspn(host, "0123456789.") == length ||
           (length == strlen("localhost") && !strncasecmp(host, "localhost", length));
}
