/* Makes one comparison, and brings the analysis' findings in line with it. */
#pragma once

#include "detector/analysis.h"

/* scale may be NULL, or is set to the bulk's if there was anything to compare. */
int examine(struct analysis *analysis, const struct plan *plan, double *scale, struct error *error);
