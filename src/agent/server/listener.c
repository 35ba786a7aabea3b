#include "agent/server/listener.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/resource.h"

bool pp_address_parse(const char *text, struct pp_address *address, struct pp_error *error)
{
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text, *host = text;
    size_t length = colon ? (size_t)(colon - text) : 0, digits = strspn(port, "0123456789");
    bool bracketed = length > 2 && *host == '[' && host[length - 1] == ']';
    host += bracketed;
    length -= bracketed ? 2 : 0;
    if (!digits || port[digits] || digits > 5 || strtol(port, NULL, 10) > UINT16_MAX ||
        length >= sizeof address->host || strcspn(host, bracketed ? "[]/ " : "[]/ :") < length)
        return pp_fail(error, PP_ERROR_INPUT,
                       "--listen takes a port, or an address as in 0.0.0.0:6060 or [::]:6060");
    snprintf(address->port, sizeof address->port, "%s", port);
    if (length)
        snprintf(address->host, sizeof address->host, "%.*s", (int)length, host);
    else
        snprintf(address->host, sizeof address->host, "127.0.0.1");
    return true;
}

static void describe(struct pp_listener *listener)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[64] = "", port[8] = "";
    getsockname(listener->fd, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    listener->loopback = !strncmp(host, "127.", 4) || !strcmp(host, "::1");
    snprintf(listener->url, sizeof listener->url,
             bound.ss_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s", host, port);
}

bool pp_listener_open(const struct pp_address *address, struct pp_listener *listener,
                      struct pp_error *error)
{
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(address->host, address->port, &hints, &found);
    if (status)
        return pp_fail(error, PP_ERROR_INPUT, "cannot listen on %s: %s; give --listen an address",
                       address->host, gai_strerror(status));
    int cause = 0;
    listener->fd = -1;
    for (const struct addrinfo *each = found; each && listener->fd < 0; each = each->ai_next) {
        int fd = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
            bind(fd, each->ai_addr, each->ai_addrlen) || listen(fd, SOMAXCONN)) {
            cause = errno;
            pp_drop_fd(&fd);
        }
        listener->fd = fd;
    }
    freeaddrinfo(found);
    if (listener->fd < 0)
        return pp_fail(error, PP_ERROR_SYSTEM,
                       "cannot listen on %s port %s: %s; give --listen another", address->host,
                       address->port, strerror(cause));
    describe(listener);
    return true;
}
