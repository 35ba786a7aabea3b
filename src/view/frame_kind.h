/* Whose code a frame is, as far as its name and its file tell. */
#pragma once

#include "profile/profile.h"

enum pp_frame_kind {
    PP_FRAME_OWN,      /* The user's. */
    PP_FRAME_LIBRARY,  /* An installed package. */
    PP_FRAME_STANDARD, /* The standard library. */
    PP_FRAME_NATIVE,
    PP_FRAME_MARKER,
    PP_FRAME_OTHER, /* It names no file, as in most folded stacks. */
};

enum pp_frame_kind pp_frame_kind(const struct pp_profile *profile, pp_id location);

/* One word, which the page's script and the styles know it by. */
const char *pp_frame_kind_name(enum pp_frame_kind kind);
