/* What `pyprof ps` prints. */
#pragma once

#include "profile/survey.h"
#include "view/console.h"

/* Commands are cut to fit `columns`, unless that is 0. */
void pp_survey_print(const struct pp_console *console, const struct pp_survey *survey,
                     size_t columns);
void pp_survey_print_json(FILE *out, const struct pp_survey *survey);
