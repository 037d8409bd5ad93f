/* The half of a release's tuples that comes from the samples. */
#pragma once

#include "detector/analysis.h"
#include "detector/progress.h"

/* From this time on, all the release's tuples are final. */
int64_t tuples_final_time(const struct analysis *analysis, uint32_t release);
/* Measures and stores those that are not final. The findings should be up to date. */
int tuples_measure(struct analysis *analysis, struct progress *progress, uint32_t release,
		   struct error *error);
