/* How well scores rank and flag the regressions of one part, and how sure that is. No I/O. */
#pragma once

#include "detector/predict/parts.h"

struct ranked_row {
	float score;
	uint32_t release;
	bool is_regression;
	bool leads_release; /* none of its release's rows comes before it */
};

/* The highest score first. */
struct lineup {
	struct ranked_row *rows;
	size_t count, release_count;
};

struct lineup lineup_new(const struct part *part, const float *scores);
void lineup_clear(struct lineup *lineup);

enum metric {
	/* Of the whole ranking: */
	METRIC_ROC_AUC,
	METRIC_AVERAGE_PRECISION,
	/* Of flagging what is at or above a threshold: */
	METRIC_F1,
	METRIC_PRECISION,
	METRIC_RECALL,
	METRIC_TRUE_POSITIVES,
	METRIC_FALSE_POSITIVES,
	METRIC_FALSE_NEGATIVES,
	METRIC_TRUE_NEGATIVES,
	METRIC_SKIPPED,		 /* the share of rows that are not flagged */
	METRIC_SKIPPED_RELEASES, /* the share of releases with no flagged row */
	METRIC_COUNT,
};

/* NAN where one is not defined, as recall is without regressions. */
struct metrics {
	double of[METRIC_COUNT];
};

/* Each release counts as often as `copies` says; NULL is once. */
struct metrics metrics_measure(const struct lineup *lineup, float threshold,
			       const uint32_t *copies);
/* That with the best F1, halfway between two scores; one half if there are no regressions. */
float lineup_best_threshold(const struct lineup *lineup);

/* The standard deviation of the ROC AUC of random scores (Mann and Whitney). */
double metrics_chance_deviation(double regressions, double others);

#define RESAMPLES 1000

/* A measurement, and the same on resampled releases. Those are alike for all rankings of a part. */
struct estimate {
	struct metrics value;
	struct metrics resampled[RESAMPLES];
};

/* For the caller to free. */
struct estimate *estimate_new(const struct lineup *lineup, float threshold, uint64_t seed,
			      unsigned threads);

struct range {
	double low, high;
};

/* At 95%. */
struct range estimate_range(const struct estimate *estimate, enum metric metric);

/* How far a ROC AUC is above another's on the same part, or above one half if other is NULL. */
struct lead {
	double value;
	struct range range;
	bool is_clear; /* beyond what trying several models on that part would give by luck */
};

struct lead estimate_lead(const struct estimate *estimate, const struct estimate *other);
