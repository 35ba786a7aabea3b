/* The source text that a page carries: the sampled lines and their neighbours, not whole files. */
#pragma once

#include <json-c/json.h>

#include "view/view.h"

/* For each function of `tables`, an object from line numbers to text, or NULL. The caller frees the
 * array, and takes over the objects. */
json_object **pp_html_sources(const struct pp_view *view, const struct pp_profile *tables);
