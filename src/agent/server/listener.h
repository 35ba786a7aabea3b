/* The socket behind --listen. */
#pragma once

#include <netdb.h>

#include "base/error.h"

struct pp_address {
    char host[256], port[8];
};

/* "PORT", ":PORT", "HOST:PORT" or "[IPV6]:PORT". Without a host it is the loopback address. */
bool pp_address_parse(const char *text, struct pp_address *address, struct pp_error *error);

struct pp_listener {
    int fd;
    bool loopback;
    char url[96]; /* With the port that it got, if it asked for port 0. */
};

bool pp_listener_open(const struct pp_address *address, struct pp_listener *listener,
                      struct pp_error *error);
