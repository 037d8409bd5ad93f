#include "detector/experiment/judgement.h"

#include <math.h>

#include "detector/shift/stats.h"

/* The kernel counts resident pages in batches of up to 64. */
#define MEMORY_RESOLUTION_BYTES (256 << 10)
/* The CPU time of a command that only waits is that of starting it, which varies by this much. */
#define CPU_RESOLUTION_S 0.001
#define CPU_RESOLUTION_OF_WALL 0.01
/* A baseline of nothing counts as this part of the candidate. */
#define LEAST_UNIT 0.01
/* Once the whole is clear, the other metrics get this many times as long to settle. */
#define OVERTIME 4
/* An update takes time in proportion to the count, so they come after every sixteenth more. */
#define UPDATE_SPACING 16

const char *outcome_name(enum outcome outcome)
{
	return (const char *const[]){ "improved", "passed", "inconclusive", "regressed" }[outcome];
}

/* One metric's values, with room for as many to work in. */
struct column {
	const struct metric *metric;
	const struct pair_list *pairs;
	size_t position;
	double error_rate;
	double *work;
};

static double *copy_side(const struct column *column, int side)
{
	for (size_t i = 0; i < column->pairs->count; i++)
		column->work[i] = column->pairs->items[i].values[side][column->position];
	return column->work;
}

static double mean_of(const double *values, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += values[i];
	return sum / (double)count;
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

/* Of the middle half. Sorts the values. */
static double trimmed_mean(double *values, size_t count)
{
	mem_sort(values, count, sizeof(*values), compare_numbers);
	return mean_of(values + count / 4, count - count / 4 * 2);
}

static void find_levels(struct estimate *estimate, const struct column *column)
{
	size_t count = column->pairs->count;

	estimate->is_additive = column->metric->kind == METRIC_FUNCTION;
	LIST_EACH(pair, column->pairs)
		estimate->is_additive |= pair->values[BASELINE][column->position] <= 0 ||
					 pair->values[CANDIDATE][column->position] <= 0;
	for (int side = 0; side < SIDES; side++)
		estimate->levels[side] = estimate->is_additive ?
						 mean_of(copy_side(column, side), count) :
						 quantile(copy_side(column, side), count, 0.5);
	estimate->unit = fabs(estimate->levels[BASELINE]);
	if (estimate->is_additive)
		estimate->unit =
			MAX(estimate->unit, LEAST_UNIT * fabs(estimate->levels[CANDIDATE])) ?: 1;
}

/* The same with the worse values above; and back. */
static struct interval as_harm(struct interval interval, const struct metric *metric)
{
	return metric->is_benefit ? (struct interval){ -interval.high, -interval.low } : interval;
}

/* Each pair's difference on the scale that is compared, the worse ones above. */
static double *copy_harms(const struct estimate *estimate, const struct column *column)
{
	for (size_t i = 0; i < column->pairs->count; i++) {
		double before = column->pairs->items[i].values[BASELINE][column->position];
		double after = column->pairs->items[i].values[CANDIDATE][column->position];
		double change = estimate->is_additive ? (after - before) / estimate->unit :
							log(after / before);

		column->work[i] = column->metric->is_benefit ? -change : change;
	}
	return column->work;
}

static double to_change(const struct estimate *estimate, double difference)
{
	return estimate->is_additive || isinf(difference) ? difference : expm1(difference);
}

static void find_change(struct estimate *estimate, const struct column *column)
{
	size_t count = column->pairs->count;
	double *harms = copy_harms(estimate, column);
	struct interval found = (count < JUDGEMENT_MIN_PAIRS ? student_interval : sequence_centre)(
		harms, count, column->error_rate);
	double mean = mean_of(harms, count), typical = trimmed_mean(harms, count);
	double centre = estimate->is_additive ? mean : typical;

	/* Where the typical run and the mean certainly disagree, the worse of them counts. */
	if (found.low > found.high) {
		centre = MAX(found.low, MAX(mean, typical));
		found.high = 2 * centre - found.low;
	}
	/* Counts that never differ pass a tolerance of 0, though no interval can show that. */
	if (count >= JUDGEMENT_MIN_PAIRS && !harms[0] && !harms[count - 1])
		found = (struct interval){};
	centre = MAX(found.low, MIN(centre, found.high));
	found = as_harm(found, column->metric);
	estimate->change = to_change(estimate, column->metric->is_benefit ? 0 - centre : centre);
	estimate->interval = (struct interval){ to_change(estimate, found.low),
						to_change(estimate, found.high) };
}

static void find_mean_change(struct estimate *estimate, const struct column *column)
{
	double before = mean_of(copy_side(column, BASELINE), column->pairs->count);
	double after = mean_of(copy_side(column, CANDIDATE), column->pairs->count);

	estimate->mean_change = (after - before) /
				(estimate->is_additive ? estimate->unit : before);
}

/* A pass for the typical run is withheld if the slow ones are clearly more often the candidate's.
 */
static void look_for_stalls(struct estimate *estimate, const struct column *column)
{
	size_t count = column->pairs->count;
	double *harms = copy_harms(estimate, column);

	estimate->may_stall = estimate->outcome <= OUTCOME_PASSED &&
			      to_change(estimate, mean_of(harms, count)) > estimate->tolerance;
	if (estimate->may_stall && student_interval(harms, count, JUDGEMENT_ERROR_RATE).low > 0)
		estimate->outcome = OUTCOME_INCONCLUSIVE;
}

static enum outcome outcome_against(struct interval harm, double threshold)
{
	return harm.low > threshold   ? OUTCOME_REGRESSED :
	       harm.high <= threshold ? OUTCOME_PASSED :
					OUTCOME_INCONCLUSIVE;
}

static void judge_change(struct estimate *estimate, const struct column *column)
{
	double sign = column->metric->is_benefit ? -1 : 1;

	find_change(estimate, column);
	find_mean_change(estimate, column);

	struct interval harm = as_harm(estimate->interval, column->metric);

	estimate->outcome = harm.high < -estimate->tolerance ?
				    OUTCOME_IMPROVED :
				    outcome_against(harm, estimate->tolerance);
	look_for_stalls(estimate, column);
	/* A pass may yet turn out to be an improvement. */
	estimate->is_settled = estimate->outcome == OUTCOME_PASSED ?
				       sign * estimate->change >= -estimate->tolerance :
				       estimate->outcome != OUTCOME_INCONCLUSIVE;
}

static void judge_limit(struct estimate *estimate, const struct column *column)
{
	const struct metric *metric = column->metric;
	size_t count = column->pairs->count;
	double *values = copy_side(column, CANDIDATE);

	estimate->level_interval = (count < JUDGEMENT_MIN_PAIRS ?
					    student_interval :
					    sequence_median)(values, count, column->error_rate);
	estimate->worst = quantile(values, count, metric->is_benefit ? 0 : 1);
	/* Values that all equal the limit are within it, though no interval can show that. */
	estimate->limit_outcome = count >= JUDGEMENT_MIN_PAIRS && estimate->worst == metric->limit ?
					  OUTCOME_PASSED :
					  outcome_against(as_harm(estimate->level_interval, metric),
							  metric->is_benefit ? -metric->limit :
									       metric->limit);
}

static double resolution_of(const struct metric *metric, const struct pair_list *pairs)
{
	double resolution = CPU_RESOLUTION_S;

	if (metric->kind != METRIC_CPU)
		return metric->kind == METRIC_MEMORY ? MEMORY_RESOLUTION_BYTES : 0;
	/* By the fastest run, since load on the host must not loosen a tolerance. */
	LIST_EACH(pair, pairs)
		resolution = MIN(resolution,
				 CPU_RESOLUTION_OF_WALL * pair->values[BASELINE][METRIC_WALL]);
	return resolution;
}

static size_t count_checks(const struct metric_set *metrics)
{
	size_t checks = 0;

	for (size_t m = 0; m < metrics->count; m++)
		checks += (size_t)metrics->items[m].is_judged + !isnan(metrics->items[m].limit);
	return MAX(checks, 1);
}

void judgement_update(struct judgement *judgement, const struct metric_set *metrics,
		      const struct pair_list *pairs)
{
	AUTO_FREE double *work = xcalloc(pairs->count, sizeof(*work));
	double error_rate = JUDGEMENT_ERROR_RATE / (double)count_checks(metrics);

	judgement->outcome = OUTCOME_PASSED;
	for (size_t m = 0; m < metrics->count; m++) {
		const struct metric *metric = &metrics->items[m];
		struct estimate *estimate = &judgement->estimates[m];
		const struct column column = { metric, pairs, m, error_rate, work };

		find_levels(estimate, &column);
		estimate->tolerance = MAX(metrics->tolerance,
					  resolution_of(metric, pairs) / estimate->unit);
		judge_change(estimate, &column);
		if (metric->is_judged)
			judgement->outcome = MAX(judgement->outcome, estimate->outcome);
		if (isnan(metric->limit))
			continue;
		judge_limit(estimate, &column);
		judgement->outcome = MAX(judgement->outcome, estimate->limit_outcome);
	}
	judgement->pair_count = pairs->count;
	if (!judgement->clear_at && judgement->outcome != OUTCOME_INCONCLUSIVE)
		judgement->clear_at = pairs->count;
}

bool judgement_is_due(const struct judgement *judgement, size_t pair_count)
{
	return pair_count >= JUDGEMENT_MIN_PAIRS &&
	       pair_count > judgement->pair_count + judgement->pair_count / UPDATE_SPACING;
}

bool judgement_is_final(const struct judgement *judgement, const struct metric_set *metrics)
{
	bool is_settled = true;

	if (!judgement->clear_at || judgement->outcome == OUTCOME_INCONCLUSIVE)
		return false;
	for (size_t m = 0; m < metrics->count; m++) {
		const struct estimate *estimate = &judgement->estimates[m];

		if (judgement->outcome == OUTCOME_PASSED && metrics->items[m].is_judged &&
		    estimate->may_stall)
			return false;
		is_settled &= (estimate->is_settled || !metrics->items[m].is_judged) &&
			      estimate->limit_outcome != OUTCOME_INCONCLUSIVE;
	}
	return is_settled || judgement->pair_count >= OVERTIME * judgement->clear_at;
}

bool estimate_is_worse(const struct estimate *estimate, const struct metric *metric)
{
	return as_harm(estimate->interval, metric).low > 0;
}
