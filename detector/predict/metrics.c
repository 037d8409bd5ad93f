/*
 * The rows of a release share an author, a subject and a measurement, so they are not independent.
 * The intervals therefore come from a bootstrap that draws whole releases.
 */
#include "detector/predict/metrics.h"

#include <math.h>

#include "base/parallel.h"
#include "base/rng.h"
#include "detector/shift/stats.h"

/* One-sided 0.5%, so that five models together make a false claim in 2.5% of data sets at most. */
#define Z_CLEAR 2.576

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	return COMPARE(b->score, a->score) ?: COMPARE(a->release, b->release);
}

struct lineup lineup_new(const struct part *part, const float *scores)
{
	struct lineup lineup = { xcalloc(part->count, sizeof(*lineup.rows)), part->count,
				 part->releases };
	AUTO_FREE bool *is_met = xcalloc(part->releases, sizeof(*is_met));

	for (size_t i = 0; i < part->count; i++)
		lineup.rows[i] = (struct ranked_row){ scores[i], part->items[i].release,
						      part->items[i].is_regression };
	mem_sort(lineup.rows, lineup.count, sizeof(*lineup.rows), compare_ranked);
	for (struct ranked_row *row = lineup.rows; row < lineup.rows + lineup.count; row++) {
		row->leads_release = !is_met[row->release];
		is_met[row->release] = true;
	}
	return lineup;
}

void lineup_clear(struct lineup *lineup)
{
	free(lineup->rows);
}

/* Of the rows down to some score. */
struct tally {
	double regressions, others, releases;
};

/* Adds the rows that have the score of the one at *at, and moves past them. */
static struct tally add_tied(const struct lineup *lineup, const uint32_t *copies, size_t *at,
			     struct tally tally)
{
	const struct ranked_row *row = &lineup->rows[*at], *end = lineup->rows + lineup->count;
	uint64_t regressions = 0, rows = 0, releases = 0;

	for (float score = row->score; row < end && row->score == score; row++) {
		uint64_t weight = copies ? copies[row->release] : 1;

		rows += weight;
		regressions += weight * row->is_regression;
		releases += weight * row->leads_release;
	}
	*at = (size_t)(row - lineup->rows);
	return (struct tally){ tally.regressions + (double)regressions,
			       tally.others + (double)(rows - regressions),
			       tally.releases + (double)releases };
}

static double ratio(double part, double whole)
{
	return whole ? part / whole : NAN;
}

static double f1_of(struct tally flagged, double regressions)
{
	return 2 * flagged.regressions / (flagged.regressions + flagged.others + regressions);
}

struct metrics metrics_measure(const struct lineup *lineup, float threshold, const uint32_t *copies)
{
	struct tally all = {}, flagged = {};
	double pairs_in_order = 0, precisions = 0;

	for (size_t at = 0; at < lineup->count;) {
		bool is_flagged = lineup->rows[at].score >= threshold;
		struct tally next = add_tied(lineup, copies, &at, all);

		pairs_in_order += (next.others - all.others) *
				  (all.regressions + next.regressions) / 2;
		if (next.regressions > all.regressions)
			precisions += (next.regressions - all.regressions) * next.regressions /
				      (next.regressions + next.others);
		all = next;
		flagged = is_flagged ? all : flagged;
	}
	return (struct metrics){ {
		[METRIC_ROC_AUC] = ratio(pairs_in_order, all.regressions * all.others),
		[METRIC_AVERAGE_PRECISION] = ratio(precisions, all.regressions),
		[METRIC_F1] = all.regressions ? f1_of(flagged, all.regressions) : NAN,
		[METRIC_PRECISION] = ratio(flagged.regressions,
					   flagged.regressions + flagged.others),
		[METRIC_RECALL] = ratio(flagged.regressions, all.regressions),
		[METRIC_TRUE_POSITIVES] = flagged.regressions,
		[METRIC_FALSE_POSITIVES] = flagged.others,
		[METRIC_FALSE_NEGATIVES] = all.regressions - flagged.regressions,
		[METRIC_TRUE_NEGATIVES] = all.others - flagged.others,
		[METRIC_SKIPPED] = 1 - ratio(flagged.regressions + flagged.others,
					     all.regressions + all.others),
		[METRIC_SKIPPED_RELEASES] = 1 - ratio(flagged.releases, all.releases),
	} };
}

float lineup_best_threshold(const struct lineup *lineup)
{
	struct tally flagged = {};
	double regressions = 0, best = 0;
	float threshold = 0.5f;

	for (size_t i = 0; i < lineup->count; i++)
		regressions += lineup->rows[i].is_regression;
	for (size_t at = 0; regressions && at < lineup->count;) {
		float score = lineup->rows[at].score;

		flagged = add_tied(lineup, NULL, &at, flagged);
		if (f1_of(flagged, regressions) <= best)
			continue;
		best = f1_of(flagged, regressions);

		float below = at < lineup->count ? lineup->rows[at].score : score;
		threshold = (score + below) / 2 > below ? (score + below) / 2 : score;
	}
	return threshold;
}

struct bootstrap {
	const struct lineup *lineup;
	float threshold;
	uint64_t seed;
	struct estimate *estimate;
};

static void resample(void *context, size_t number, unsigned worker)
{
	const struct bootstrap *bootstrap = context;
	size_t releases = bootstrap->lineup->release_count;
	AUTO_FREE uint32_t *copies = xcalloc(releases, sizeof(*copies));
	struct rng rng = { bootstrap->seed ^ rng_next(&(struct rng){ number }) };

	for (size_t i = 0; i < releases; i++)
		copies[rng_below(&rng, releases)]++;
	bootstrap->estimate->resampled[number] = metrics_measure(bootstrap->lineup,
								 bootstrap->threshold, copies);
}

struct estimate *estimate_new(const struct lineup *lineup, float threshold, uint64_t seed,
			      unsigned threads)
{
	struct estimate *estimate = xmalloc(sizeof(*estimate));

	estimate->value = metrics_measure(lineup, threshold, NULL);
	parallel_run(RESAMPLES, threads, resample,
		     &(struct bootstrap){ lineup, threshold, seed, estimate });
	return estimate;
}

/* The resampled values that are defined, less the other's if there is one. Returns their number. */
static size_t gather(const struct estimate *estimate, const struct estimate *other,
		     enum metric metric, double values[RESAMPLES])
{
	size_t count = 0;

	for (size_t i = 0; i < RESAMPLES; i++) {
		values[count] = estimate->resampled[i].of[metric] -
				(other ? other->resampled[i].of[metric] : 0);
		count += !isnan(values[count]);
	}
	return count;
}

static struct range middle_of(double *values, size_t count)
{
	double low = quantile(values, count, 0.025);

	return (struct range){ low, quantile(values, count, 0.975) };
}

/* Resampling 20 hits out of 20 always gives 100%. Wilson's interval knows better. */
static struct range widen_to_wilson(struct range range, double hits, double misses)
{
	double z2 = square(Z_95), trials = hits + misses;
	double centre = (hits + z2 / 2) / (trials + z2);
	double half = Z_95 * sqrt(hits * misses / trials + z2 / 4) / (trials + z2);

	return (struct range){ MAX(MIN(range.low, centre - half), 0),
			       MIN(MAX(range.high, centre + half), 1) };
}

struct range estimate_range(const struct estimate *estimate, enum metric metric)
{
	const double *value = estimate->value.of;
	double values[RESAMPLES];
	struct range range = middle_of(values, gather(estimate, NULL, metric, values));

	if (isnan(value[metric]) || (metric != METRIC_RECALL && metric != METRIC_PRECISION))
		return range;
	return widen_to_wilson(
		range, value[METRIC_TRUE_POSITIVES],
		value[metric == METRIC_RECALL ? METRIC_FALSE_NEGATIVES : METRIC_FALSE_POSITIVES]);
}

static double deviation_of(const double *values, size_t count)
{
	double mean = 0, squares = 0;

	for (size_t i = 0; i < count; i++)
		mean += values[i] / (double)count;
	for (size_t i = 0; i < count; i++)
		squares += square(values[i] - mean);
	return count > 1 ? sqrt(squares / (double)(count - 1)) : NAN;
}

double metrics_chance_deviation(double regressions, double others)
{
	return sqrt(ratio(regressions + others + 1, 12 * regressions * others));
}

/* A few lucky rows resample to less than this. */
static double least_deviation(const double *value)
{
	return metrics_chance_deviation(
		value[METRIC_TRUE_POSITIVES] + value[METRIC_FALSE_NEGATIVES],
		value[METRIC_FALSE_POSITIVES] + value[METRIC_TRUE_NEGATIVES]);
}

struct lead estimate_lead(const struct estimate *estimate, const struct estimate *other)
{
	double values[RESAMPLES], base = other ? 0 : 0.5;
	size_t count = gather(estimate, other, METRIC_ROC_AUC, values);
	double deviation = deviation_of(values, count);
	struct range range = middle_of(values, count);
	double lead = estimate->value.of[METRIC_ROC_AUC] -
		      (other ? other->value.of[METRIC_ROC_AUC] : base);

	if (!other)
		deviation = fmax(deviation, least_deviation(estimate->value.of));
	return (struct lead){ lead,
			      { range.low - base, range.high - base },
			      lead > Z_CLEAR * deviation && range.low > base };
}
