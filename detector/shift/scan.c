#include "detector/shift/scan.h"

#include <math.h>

#include "detector/shift/contrast.h"
#include "detector/shift/split.h"

#define PROPOSAL_SCORE 5.5
#define PROPOSAL_DOUBT 1e-5
/* Splits within splits: enough for both edges of two excursions. */
#define MAX_DEPTH 3

/* All releases during one grain. */
struct grain {
	int64_t time;
	size_t first, end; /* its cells */
	double samples;
	double score; /* of the clearest shift that begins here */
};

struct scan {
	const struct scan_query *query;
	LIST(struct grain) grains;
	double unit_samples;
	size_t min_side;
	struct step_point *points;
};

/*
 * A contrast costs a thousand times as much, and would dismiss a swing or a wander just the same.
 */
static bool is_step(struct step_point *points, size_t count, size_t at)
{
	struct step_prior prior = step_prior_default();
	struct step_fit fit;

	for (size_t i = 0; i < count; i++)
		points[i].x = i >= at;
	return step_fit(points, count, &fit) &&
	       step_estimate(&fit, &prior, &(struct step_noise){}).doubt < PROPOSAL_DOUBT;
}

static void search(struct scan *scan, size_t first, size_t count, double floor, int depth)
{
	struct step_point *points = scan->points + first;

	if (count < 2 * scan->min_side || depth == MAX_DEPTH ||
	    scan->grains.items[first + count - scan->min_side].time < scan->query->earliest)
		return;
	struct split split = split_find(points, count, scan->min_side, floor);
	if (split.score < PROPOSAL_SCORE)
		return;

	struct grain *grain = &scan->grains.items[first + split.at];
	double higher = exp(
		MAX(split_mean(points, split.at), split_mean(points + split.at, count - split.at)));
	if (split.score > grain->score && grain->time >= scan->query->earliest &&
	    higher * fabs(split.size) >= scan->query->min_change / 2 &&
	    fabs(split.size) >= MIN_RELATIVE_CHANGE / 2 && is_step(points, count, split.at))
		grain->score = split.score;
	search(scan, first, split.at, floor, depth + 1);
	search(scan, first + split.at, count - split.at, floor, depth + 1);
}

/* Returns the function's samples. */
static double scan_counts(struct scan *scan, const float *counts, double skip_if_above)
{
	size_t count = scan->grains.count, high_points = 0;
	double total = 0;

	for (size_t i = 0; i < count; i++) {
		const struct grain *grain = &scan->grains.items[i];
		double samples = 0;

		for (size_t cell = grain->first; cell < grain->end; cell++)
			samples += counts[cell];
		scan->points[i].value = samples;
		total += samples;
		high_points += samples >= scan->query->min_change * grain->samples;
	}
	if (2 * high_points < scan->min_side || total < OFFSET_SAMPLES)
		return 0;
	if (total > skip_if_above)
		return total;
	for (size_t i = 0; i < count; i++)
		scan->points[i].value = log(scan->points[i].value / scan->grains.items[i].samples +
					    OFFSET_SAMPLES / scan->unit_samples);

	double mean = total / (double)count;
	double floor = sqrt(mean * MAX(1 - mean / scan->unit_samples, 0.01)) /
		       (mean + OFFSET_SAMPLES);
	if (scan->min_side > SPIKE_POINTS)
		split_clip_spikes(scan->points, count,
				  MAX(split_noise(scan->points, count), floor));
	search(scan, 0, count, floor, 0);
	return total;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static size_t best_times(struct scan *scan, int64_t *times)
{
	struct grain *grains = scan->grains.items;
	size_t found = 0, near = scan->min_side / 2;

	while (found < SCAN_MAX_TIMES) {
		size_t best = 0;

		for (size_t i = 1; i < scan->grains.count; i++)
			if (grains[i].score > grains[best].score)
				best = i;
		if (!grains[best].score)
			break;
		times[found++] = grains[best].time;
		/* Weaker functions place the same event a point or two off. */
		for (size_t i = best - MIN(best, near);
		     i < MIN(best + near + 1, scan->grains.count); i++)
			grains[i].score = 0;
	}
	mem_sort(times, found, sizeof(*times), compare_times);
	return found;
}

/* Returns the time that they cover. */
static double collect_grains(struct scan *scan, const struct history *history)
{
	double span_s = 0;

	for (size_t c = 0; c < history->cells.count; c++) {
		const struct history_cell *cell = &history->cells.items[c];

		if (cell->time < scan->query->from || cell->time >= scan->query->to)
			continue;
		if (!scan->grains.count ||
		    scan->grains.items[scan->grains.count - 1].time != cell->time) {
			*LIST_ADD(&scan->grains) = (struct grain){ cell->time, c };
			span_s += (double)MAX(cell->end - cell->start, history->grain_s);
		}
		scan->grains.items[scan->grains.count - 1].end = c + 1;
		scan->grains.items[scan->grains.count - 1].samples += cell->samples;
		scan->unit_samples += cell->samples;
	}
	return span_s;
}

size_t scan_for_shifts(const struct history *history, const struct scan_query *query,
		       int64_t times[SCAN_MAX_TIMES])
{
	struct scan scan = { query };
	double span_s = collect_grains(&scan, history);
	size_t count = scan.grains.count;
	AUTO_FREE struct grain *grains = scan.grains.items;
	AUTO_FREE struct step_point *points = scan.points = xcalloc(count, sizeof(*points));

	if (!count)
		return 0;
	scan.unit_samples /= (double)count;
	scan.min_side = (size_t)MAX(ceil((double)query->hold_s / (span_s / (double)count)), 2);
	for (size_t i = 0; i < count; i++)
		points[i] = (struct step_point){ (double)(grains[i].time - grains->time) /
							 (double)history->grain_s,
						 .weight = grains[i].samples / scan.unit_samples };

	for (uint32_t f = 0; f < history->functions.count && count >= 2 * scan.min_side; f++) {
		double samples = scan_counts(&scan, history_counts(history, f, MEASURE_INCLUSIVE),
					     INFINITY);

		if (samples)
			scan_counts(&scan, history_counts(history, f, MEASURE_SELF),
				    DISTINCT_SELF * samples);
	}
	return best_times(&scan, times);
}
