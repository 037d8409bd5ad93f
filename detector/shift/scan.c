#include "detector/shift/scan.h"

#include <math.h>

#include "detector/shift/contrast.h"
#include "detector/shift/split.h"

#define PROPOSAL_SCORE 5.5
#define OFFSET_SAMPLES 10.0
/* Splits within splits: enough for both edges of two excursions. */
#define MAX_DEPTH 3

struct scan {
	const struct history *history;
	const struct scan_query *query;
	LIST(uint32_t) cells;
	double unit_samples;
	size_t min_side;
	struct step_point *points;
	double *scores; /* the best at each cell */
};

static void search(struct scan *scan, size_t first, size_t count, double floor, int depth)
{
	struct step_point *points = scan->points + first;

	if (count < 2 * scan->min_side || depth == MAX_DEPTH)
		return;
	struct split split = split_find(points, count, scan->min_side, floor);
	if (split.score < PROPOSAL_SCORE)
		return;

	double higher = exp(
		MAX(split_mean(points, split.at), split_mean(points + split.at, count - split.at)));
	if (higher * fabs(split.size) >= scan->query->min_change / 2 &&
	    fabs(split.size) >= MIN_RELATIVE_CHANGE / 2)
		scan->scores[first + split.at] = MAX(scan->scores[first + split.at], split.score);
	search(scan, first, split.at, floor, depth + 1);
	search(scan, first + split.at, count - split.at, floor, depth + 1);
}

static void scan_counts(struct scan *scan, const float *counts)
{
	const struct history_cell *cells = scan->history->cells.items;
	double offset = OFFSET_SAMPLES / scan->unit_samples, total = 0, high_points = 0;
	size_t count = scan->cells.count;

	LIST_EACH(cell, &scan->cells) {
		total += counts[*cell];
		high_points += counts[*cell] >= scan->query->min_change * cells[*cell].samples;
	}
	if (2 * high_points < (double)scan->min_side || total < OFFSET_SAMPLES)
		return;
	for (size_t i = 0; i < count; i++) {
		uint32_t cell = scan->cells.items[i];

		scan->points[i].value = log(counts[cell] / cells[cell].samples + offset);
	}

	double mean = total / (double)count;
	double floor = sqrt(mean * MAX(1 - mean / scan->unit_samples, 0.01)) /
		       (mean + OFFSET_SAMPLES);
	if (scan->min_side > SPIKE_POINTS)
		split_clip_spikes(scan->points, count,
				  MAX(split_noise(scan->points, count), floor));
	search(scan, 0, count, floor, 0);
}

static size_t best_times(struct scan *scan, int64_t *times)
{
	size_t found = 0;

	while (found < SCAN_MAX_TIMES) {
		size_t best = 0;

		for (size_t i = 1; i < scan->cells.count; i++)
			if (scan->scores[i] > scan->scores[best])
				best = i;
		if (!scan->scores[best])
			break;
		int64_t time = scan->history->cells.items[scan->cells.items[best]].time;
		if (time >= scan->query->earliest)
			times[found++] = time;
		/* Weaker functions place the same event a point or two off. */
		for (size_t i = best - MIN(best, scan->min_side / 2);
		     i < MIN(best + scan->min_side / 2 + 1, scan->cells.count); i++)
			scan->scores[i] = 0;
	}
	return found;
}

size_t scan_for_shifts(const struct history *history, const struct scan_query *query,
		       int64_t times[SCAN_MAX_TIMES])
{
	struct scan scan = { history, query };
	double span_s = 0;

	for (uint32_t c = 0; c < history->cells.count; c++) {
		const struct history_cell *cell = &history->cells.items[c];

		if (cell->release != query->release || cell->time < query->from ||
		    cell->time >= query->to)
			continue;
		*LIST_ADD(&scan.cells) = c;
		scan.unit_samples += cell->samples;
		span_s += (double)MAX(cell->end - cell->start, history->grain_s);
	}

	size_t count = scan.cells.count;
	AUTO_FREE uint32_t *cells = scan.cells.items;
	AUTO_FREE struct step_point *points = scan.points = xcalloc(count, sizeof(*points));
	AUTO_FREE double *scores = scan.scores = xcalloc(count, sizeof(*scores));
	if (!count)
		return 0;
	scan.unit_samples /= (double)count;
	scan.min_side = (size_t)MAX(ceil((double)query->hold_s / (span_s / (double)count)), 2);
	if (count < 2 * scan.min_side)
		return 0;
	for (size_t i = 0; i < count; i++)
		points[i].weight = history->cells.items[cells[i]].samples / scan.unit_samples;

	for (uint32_t f = 0; f < history->functions.count; f++) {
		const float *inclusive = history_counts(history, f, MEASURE_INCLUSIVE);
		const float *self = history_counts(history, f, MEASURE_SELF);

		scan_counts(&scan, inclusive);
		if (self[cells[0]] != inclusive[cells[0]] ||
		    self[cells[count - 1]] != inclusive[cells[count - 1]])
			scan_counts(&scan, self);
	}
	return best_times(&scan, times);
}
