/* What the findings so far have to do with a comparison: it may repeat, show or undo them. */
#pragma once

#include "detector/finding/survey.h"

/* Gives the survey a tagged candidate for each change that a finding accounts for. */
void claims_add(struct survey *survey);
/* Whether this comparison is where the finding comes from. */
bool claims_is_own(const struct survey *survey, const struct finding *finding);
/* Whether the finding applied up to this comparison's time, and was taken back then. */
bool claims_is_undone(struct survey *survey, const struct finding *finding);
