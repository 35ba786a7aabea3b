/* A view's stacks merged by function, whatever their lines and labels. */
#pragma once

#include "view/joint.h"

struct pp_call {
    pp_id caller;   /* Earlier in the array. */
    pp_id location; /* One of the function's, in the joint tables. */
    int depth;
    double value, base; /* With callees; the base's is scaled. */
    /* The two added without their signs, so that vanished and new calls both take room. */
    double width;
    double offset; /* From the left edge, in the same unit. The widest callee comes first. */
};

/* An stb_ds array that starts with the root. */
struct pp_call *pp_call_tree(const struct pp_view *view, const struct pp_joint *joint);
