/* libmicrohttpd, which with its TLS library would double the memory of every run. */
#pragma once

#include <microhttpd.h>

#include "base/error.h"
#include "base/import.h"

/* clang-format off */
#define PP_MHD_IMPORTS(X) \
    X(MHD_start_daemon) X(MHD_stop_daemon) X(MHD_get_daemon_info) X(MHD_run) X(MHD_get_timeout) \
    X(MHD_get_connection_info) X(MHD_lookup_connection_value) X(MHD_suspend_connection) \
    X(MHD_resume_connection) X(MHD_basic_auth_get_username_password) X(MHD_free) \
    X(MHD_create_response_from_buffer) X(MHD_add_response_header) X(MHD_queue_response) \
    X(MHD_destroy_response)
/* clang-format on */

extern struct pp_mhd {
    PP_MHD_IMPORTS(PP_IMPORT_FIELD)
} pp_mhd;

bool pp_mhd_load(struct pp_error *error);
