/* Looks for an interpreter in every process, as attaching would. */
#pragma once

#include "base/error.h"
#include "profile/survey.h"

/* The caller drops the survey, also after a failure. */
bool pp_survey_take(struct pp_survey *survey, struct pp_error *error);
void pp_survey_drop(struct pp_survey *survey); /* For PP_AUTO. */
