/* From pairs of runs to verdicts, and when to stop. docs/experiments.md has the method. */
#pragma once

#include "detector/experiment/metric.h"
#include "detector/experiment/sequence.h"

/* The chance that any interval of one comparison ever misses. */
#define JUDGEMENT_ERROR_RATE 0.05
/* With fewer pairs than this, a confidence sequence is unbounded or nearly so. */
#define JUDGEMENT_MIN_PAIRS 12u

enum { BASELINE, CANDIDATE, SIDES };

/* One run of each side, with a value for each metric of a set. */
struct pair {
	double values[SIDES][LIMIT_EXPERIMENT_METRICS];
};

struct pair_list {
	struct pair *items;
	size_t count, capacity;
};

/* From best to worst. Beyond a limit is OUTCOME_REGRESSED. */
enum outcome { OUTCOME_IMPROVED, OUTCOME_PASSED, OUTCOME_INCONCLUSIVE, OUTCOME_REGRESSED };

const char *outcome_name(enum outcome outcome);

struct estimate {
	double levels[SIDES]; /* medians, or means if is_additive */
	/* Differences are compared instead of ratios, because some values may be 0 or less. */
	bool is_additive;
	double unit; /* what a change of 1 is in the metric's unit */
	double change;
	struct interval interval;
	double mean_change; /* of the plain means, which rare slow runs move too */
	double tolerance;   /* the set's, or more where that is finer than can be measured */
	enum outcome outcome;
	bool is_settled; /* more runs would hardly tell more */
	bool may_stall;	 /* the typical run passes, but not the mean */

	/* Of the candidate, if the metric has a limit. */
	struct interval level_interval;
	double worst;
	enum outcome limit_outcome;
};

struct judgement {
	struct estimate estimates[LIMIT_EXPERIMENT_METRICS];
	enum outcome outcome; /* never OUTCOME_IMPROVED */
	size_t pair_count;
	size_t clear_at; /* the count at which the outcome was first clear; 0 if it was not */
};

/*
 * Starts as all zeros, and takes at least one pair. With fewer than JUDGEMENT_MIN_PAIRS it may be
 * updated only once, when time is up.
 */
void judgement_update(struct judgement *judgement, const struct metric_set *metrics,
		      const struct pair_list *pairs);
/* Whether enough has been added since the last update to be worth another. */
bool judgement_is_due(const struct judgement *judgement, size_t pair_count);
bool judgement_is_final(const struct judgement *judgement, const struct metric_set *metrics);

/* Whether the metric certainly got worse, by however little. */
bool estimate_is_worse(const struct estimate *estimate, const struct metric *metric);
