/*
 * Judges trained models. Whatever is chosen, is chosen on the validation part; the test part only
 * measures the choices, and decides whether a model may be trusted.
 */
#pragma once

#include "detector/predict/metrics.h"
#include "detector/predict/model.h"

/* With fewer in any part, or in fewer releases of the test part, no claim is made. */
#define MIN_REGRESSIONS 10
#define MIN_REGRESSED_RELEASES 5

/* Starts as zeros but for the members down to is_continued. */
struct assessment {
	const struct parts *parts;
	const struct strtab *names;
	double recall; /* that the filter aims at */
	uint64_t seed;
	unsigned threads;
	bool is_continued;

	struct estimate *size;
	json_t *models; /* the report of each, by name */
};

void assessment_clear(struct assessment *assessment);
/* Whether the parts have enough of both classes for any claim. */
bool assessment_has_enough_rows(const struct assessment *assessment);
/* The ROC AUC of these scores of the validation part; -1 if it has none. */
double assessment_merit(const struct assessment *assessment, const float *validation_scores);
/* One row of the report's context_sweep. */
json_t *assessment_of_context(const struct assessment *assessment, unsigned lines, double merit,
			      const float *test_scores);
/* Sets the model's thresholds and standing, and adds its report. Size must be the first. */
void assessment_add(struct assessment *assessment, struct model *model,
		    const float *validation_scores, const float *test_scores);
