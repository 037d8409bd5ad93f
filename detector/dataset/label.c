#include "detector/dataset/label.h"

#include <math.h>
#include <string.h>

/* Under one regression in a hundred tuples, one false label in 10,000 keeps them 99% pure. */
#define MAX_DOUBT 1e-4
/* Rebuilding a program moves its functions by a percent or so. */
#define MIN_RELATIVE_CHANGE 0.02
/* To be benign, a function must be known to have moved by less than this, or than the threshold. */
#define BENIGN_RELATIVE_CHANGE 0.1
#define MIN_STEPS 2

const char *label_name(enum label label)
{
	static const char *const names[] = { NULL, "benign", "regression", "improvement" };

	return names[label];
}

const char *filter_name(enum filter filter)
{
	static const char *const names[] = { NULL,	   "too_few_samples", "unstable",
					     "cost_shift", "stack_quality",   "inconclusive" };

	return names[filter];
}

struct side {
	double samples, steps, cv;
};

static enum filter filter_by_noise(const json_t *measures, double max_cv)
{
	const struct side sides[] = {
		{ json_get_measure(measures, "samples_before"),
		  json_get_measure(measures, "steps_before"),
		  json_get_measure(measures, "cv_before") },
		{ json_get_measure(measures, "samples_after"),
		  json_get_measure(measures, "steps_after"),
		  json_get_measure(measures, "cv_after") },
	};
	enum filter filter = FILTER_NONE;

	if (!(fmax(sides[0].samples, sides[1].samples) >= LABEL_MIN_SAMPLES &&
	      sides[0].steps >= MIN_STEPS && sides[1].steps >= MIN_STEPS))
		return FILTER_TOO_FEW_SAMPLES;
	for (int i = 0; i < 2; i++) {
		const struct side *side = &sides[i], *other = &sides[!i];
		double rate = side->samples / side->steps;

		/* A side that is next to nothing beside the other cannot blur the change. */
		if (!(side->cv > max_cv) ||
		    rate * side->cv < other->samples / other->steps * max_cv / 10)
			continue;
		/* Counting alone gives a squared CV of 1 / rate. */
		if (side->cv * side->cv * rate > 2)
			return FILTER_UNSTABLE;
		filter = FILTER_TOO_FEW_SAMPLES;
	}
	return filter;
}

static enum label label_by_change(const json_t *measures, double threshold)
{
	double change = json_get_measure(measures, "delta_normalised");
	double low = json_get_measure(measures, "delta_normalised_low");
	double high = json_get_measure(measures, "delta_normalised_high");
	double level = json_get_measure(measures, "share_before");
	bool is_large = fabs(change) >= fmax(threshold, MIN_RELATIVE_CHANGE * level);

	if (is_large && json_get_measure(measures, "doubt") < MAX_DOUBT &&
	    !json_get_text(measures, "objection"))
		return change > 0 ? LABEL_REGRESSION : LABEL_IMPROVEMENT;
	if (is_large && (low > 0 || high < 0))
		return LABEL_NONE;
	return fmax(-low, high) <= fmax(threshold, BENIGN_RELATIVE_CHANGE * level) ? LABEL_BENIGN :
										     LABEL_NONE;
}

struct verdict label_tuple(const json_t *measures, const struct label_options *options)
{
	struct verdict verdict = { label_by_change(measures, options->threshold),
				   filter_by_noise(measures, options->max_cv) };
	const char *excuse = json_get_text(measures, "excuse");

	if (verdict.filter == FILTER_TOO_FEW_SAMPLES)
		verdict.label = LABEL_NONE;
	if (verdict.filter || verdict.label == LABEL_BENIGN)
		return verdict;
	if (excuse)
		verdict.filter = strcmp(excuse, filter_name(FILTER_COST_SHIFT)) ?
					 FILTER_STACK_QUALITY :
					 FILTER_COST_SHIFT;
	else if (!verdict.label)
		verdict.filter = FILTER_INCONCLUSIVE;
	return verdict;
}
