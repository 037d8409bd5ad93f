/* One comparison, from the store to the causes of what moved. */
#pragma once

#include "base/arena.h"
#include "detector/analysis.h"
#include "detector/shift/causes.h"

/*
 * The chance of a false finding in one look. A release is looked at some thirty times as its data
 * grows, on much the same data; the scans choose their own times, and do so all day.
 */
#define RELEASE_ERROR_RATE 4e-4
#define SCAN_ERROR_RATE 5e-6
/* An effect with less doubt makes no finding, but may be the other half of one. */
#define LIKELY_DOUBT 0.01

/* A candidate's tag. It is NULL for a change that is new. */
struct claim {
	struct finding *finding;
	bool is_own; /* the finding is this comparison's, not one that merely shows in it */
};

struct survey {
	struct analysis *analysis;
	const struct plan *plan;
	struct design design;
	struct contrast *contrast;	  /* NULL if a side has no data */
	const struct function *functions; /* of the history; NULL if nothing moved */
	LIST(struct effect) effects;	  /* those that are at least likely */
	struct effect
		quality; /* the largest effect of a change in the stacks' quality, if is_measured */

	LIST(struct candidate) candidates;
	struct arena claims;
	struct calltree *trees[2];
	struct stack_diff diff;
	struct cause_list causes;
};

/* Reads the data and sets up the contrast. plan must outlive the survey. */
int survey_open(struct survey *survey, struct analysis *analysis, const struct plan *plan,
		struct error *error);
/* Measures every function and finds the causes. */
int survey_run(struct survey *survey, struct error *error);
/* Finds the causes again, after a candidate has been given another precedence. */
void survey_explain(struct survey *survey);
void survey_clear(struct survey *survey);

/* Whether the plan sets one release against another. */
static inline bool survey_is_of_release(const struct survey *survey)
{
	return survey->plan->releases && !survey->design.is_drift;
}

/* The after side's CPU time for each host and second, over the before side's, within span_s. */
double survey_load_ratio(const struct survey *survey, int64_t span_s);
/* A function that is above all stacks moves with the bulk's scale, and never by itself. */
bool effect_is_root(const struct effect *effect);
/* The candidate at the effect's position, which is added empty if there is none. */
struct candidate *survey_candidate_for(struct survey *survey, const struct effect *effect);
/* Measures a finding's part. False if its function did not run. */
bool survey_measure_part(struct survey *survey, const struct finding_part *part,
			 struct effect *out);
