/* --listen: profiles on request, as Go's net/http/pprof serves them, and /healthz and /metrics.
 * It runs in the agent's loop, with no thread of its own. */
#pragma once

#include "agent/server/listener.h"
#include "agent/server/metrics.h"

struct pp_server;

/* `token` may be NULL. NULL on failure. */
struct pp_server *pp_server_start(const struct pp_address *address, const char *token,
                                  const struct pp_metric_sources *sources, struct pp_error *error);

const struct pp_listener *pp_server_listener(const struct pp_server *server);

/* Call pp_server_work when this is readable, when the time is due, and after spans have ended. */
int pp_server_fd(const struct pp_server *server);
int64_t pp_server_due(const struct pp_server *server);
void pp_server_work(struct pp_server *server);

/* Once the recorder has finished: sends the last answers until `deadline`, and frees the server. */
void pp_server_stop(struct pp_server *server, int64_t deadline);
