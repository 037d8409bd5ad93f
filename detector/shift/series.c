/*
 * Spikes are clipped and cycles removed. Too many shifts are then proposed, as if the noise were
 * white, and the least certain under step.h's noise models are dropped until the rest all hold.
 */
#include "detector/shift/series.h"

#include <math.h>

#include "base/mem.h"
#include "base/timestamp.h"
#include "detector/shift/cycle.h"
#include "detector/shift/split.h"
#include "detector/shift/stats.h"

/* A level lasts longer than a spike. */
#define MIN_LEVEL_POINTS (SPIKE_POINTS + 1)
#define PROPOSAL_SCORE 3.5
/* The chance of a false shift in a whole series, before it is shared among the places tried. */
#define FALSE_SHIFT_RATE 0.02
/* Points on each side that a test uses. It bounds the cost of a test, and so of the series. */
#define TEST_REACH 500
/* Points on each side that at least inform a test about the noise. */
#define NOISE_REACH 60
#define NEAR_REACH 24
#define NEAR_PENALTY 5.0
/* An edge stays where it is if its doubt there is this much smaller. */
#define STAY_FACTOR 0.02
/* A change went away if what remains of it is below this part. */
#define RETURN_FRACTION 0.25
/* Shifts that may lie between the two edges of a transient. */
#define TRANSIENT_INNER_SHIFTS 2

struct edge {
	size_t at;
	double doubt;
	bool is_stale;
};

struct segmentation {
	struct step_point *points;
	size_t count;
	double deviation;
	LIST(struct edge) edges; /* in order, between one at 0 and one at count */
};

/* The best split of the whole range or of its halves: an excursion cancels out in the whole. */
static struct split propose_one(const struct segmentation *s, size_t first, size_t count)
{
	struct split best = {};

	for (size_t length = count; length >= 2 * MIN_LEVEL_POINTS; length /= 2) {
		for (size_t start = 0; start + length / 2 < count; start += length / 2) {
			struct split split = split_by_means(s->points + first + start,
							    MIN(length, count - start),
							    MIN_LEVEL_POINTS, s->deviation);

			split.at += first + start;
			if (split.score > best.score)
				best = split;
		}
		if (best.score >= PROPOSAL_SCORE)
			break;
	}
	return best;
}

static void propose(struct segmentation *s, size_t first, size_t end)
{
	/* Long ranges are halved outright, or a staircase would take quadratic time. */
	bool is_long = end - first > 8 * TEST_REACH;
	size_t at = first + (end - first) / 2;

	if (!is_long) {
		struct split split = propose_one(s, first, end - first);

		if (split.score < PROPOSAL_SCORE)
			return;
		at = split.at;
	}
	propose(s, first, at);
	*LIST_ADD(&s->edges) = (struct edge){ .at = at, .is_stale = true };
	propose(s, at, end);
}

/* The median of where an edge is likely to lie between its neighbours, if the noise is white. */
static size_t middle_place(const struct segmentation *s, const struct edge *edge)
{
	size_t first = MAX(edge[-1].at, edge->at - MIN(edge->at, TEST_REACH));
	size_t count = MIN(edge[1].at, edge->at + TEST_REACH) - first;
	const struct step_point *points = s->points + first;
	struct split best = split_by_means(points, count, MIN_LEVEL_POINTS, s->deviation);
	AUTO_FREE struct weighted *places = xcalloc(count, sizeof(*places));
	double mean = split_mean(points, count), sum = 0;
	size_t place_count = 0;

	for (size_t at = 1; best.at && at + MIN_LEVEL_POINTS <= count; at++) {
		sum += (points[at - 1].value - mean) / s->deviation;

		double gain = sum * sum * (double)count / ((double)at * (double)(count - at));
		if (at >= MIN_LEVEL_POINTS)
			places[place_count++] = (struct weighted){
				(double)at, exp(MIN(gain - square(best.score), 0) / 2)
			};
	}
	return place_count ? first + (size_t)weighted_median(places, place_count) : edge->at;
}

static double doubt_within(struct segmentation *s, const struct edge *edge, size_t reach)
{
	size_t at = edge->at;
	size_t first = at - MIN(at, MIN(MAX(at - edge[-1].at, NOISE_REACH), reach));
	size_t end = MIN(at + MIN(MAX(edge[1].at - at, NOISE_REACH), reach), s->count);
	const struct edge *next = edge;
	struct step_prior prior = step_prior_default();
	struct step_fit fit;

	while (next[-1].at > first)
		next--;
	for (size_t i = first; i < end; i++) {
		next += i == next->at;
		s->points[i].segment = (unsigned)(next - s->edges.items) - (next == edge + 1);
		s->points[i].x = i >= at;
	}
	if (!step_fit(s->points + first, end - first, &fit))
		return 1;

	struct step_estimate step = step_estimate(&fit, &prior, &(struct step_noise){});
	double rise = split_mean(s->points + at, MIN(edge[1].at, end) - at) -
		      split_mean(s->points + MAX(edge[-1].at, first), at - MAX(edge[-1].at, first));
	return step.size * rise > 0 ? step.doubt : 1;
}

/*
 * The noise may be lower here than elsewhere, so there is also a near look, which must be clearer.
 */
static double doubt_of(struct segmentation *s, const struct edge *edge)
{
	return MIN(doubt_within(s, edge, TEST_REACH),
		   NEAR_PENALTY * doubt_within(s, edge, NEAR_REACH));
}

static double doubt_limit(const struct segmentation *s)
{
	return FALSE_SHIFT_RATE / (double)s->count;
}

/* In a series that wanders, the means point elsewhere than to the jump that is the evidence. */
static void reassess(struct segmentation *s, struct edge *edge)
{
	size_t old_at = edge->at, new_at = middle_place(s, edge);
	double old_doubt = doubt_of(s, edge);

	edge->at = new_at;
	edge->doubt = new_at == old_at ? old_doubt : doubt_of(s, edge);
	if (old_doubt < STAY_FACTOR * edge->doubt ||
	    (old_doubt <= doubt_limit(s) && MAX(old_at, new_at) - MIN(old_at, new_at) > NEAR_REACH))
		*edge = (struct edge){ old_at, old_doubt };
}

/* Drops each doubtful edge that is more so than its neighbours. False if there was none. */
static bool prune(struct segmentation *s)
{
	double limit = doubt_limit(s), previous_doubt = 0;
	struct edge *edges = s->edges.items;
	size_t kept = 1, last = s->edges.count - 1;

	for (size_t i = 1; i < last; i++) {
		if (edges[i].is_stale)
			reassess(s, &edges[i]);
		edges[i].is_stale = false;
	}
	for (size_t i = 1; i <= last; i++) {
		struct edge edge = edges[i];
		bool is_dropped = edge.doubt > limit && !edge.is_stale &&
				  edge.doubt >= previous_doubt && edge.doubt >= edges[i + 1].doubt;

		previous_doubt = edge.doubt;
		if (is_dropped)
			edges[kept - 1].is_stale = edges[i + 1].is_stale = true;
		else
			edges[kept++] = edge;
	}
	edges[kept - 1].is_stale = false;
	s->edges.count = kept;
	return kept <= last;
}

static double median_between(const struct series_point *series, size_t first, size_t end)
{
	AUTO_FREE double *values = xcalloc(end - first, sizeof(*values));

	/* Halved, so that the difference of any two is finite. */
	for (size_t i = first; i < end; i++)
		values[i - first] = series[i].value / 2;
	return 2 * quantile(values, end - first, 0.5);
}

/* The mean of a level in the series' own units; the median where spikes would mislead. */
static double level_between(const struct series_point *series, size_t first, size_t end,
			    double clipped_mean, double reach)
{
	double mean = 0;

	for (size_t i = first; i < end; i++)
		mean += series[i].value / (double)(end - first);
	return fabs(mean - clipped_mean) <= reach ? mean : median_between(series, first, end);
}

static bool is_undone(const struct series_shift *start, const struct series_shift *end)
{
	double left = fabs(end->after - start->before);

	for (const struct series_shift *shift = start; shift < end; shift++)
		if (left >= RETURN_FRACTION * fabs(shift->after - start->before))
			return false;
	return true;
}

/* Whether the last shift starts the same excursion as a day or a week before. */
static bool recurs(const struct series_point *series, size_t count,
		   const struct series_shift *shifts, const struct series_shift *last)
{
	double start = series[last->index].time, lasted = series[count - 1].time - start;

	for (const struct series_shift *old = shifts; old + 1 < last; old++) {
		double apart = start - series[old->index].time;
		double length = series[old[1].index].time - series[old->index].time;
		bool is_periodic = fabs(apart - DAY_S) < HOUR_S ||
				   fabs(apart - WEEK_S) < 2 * HOUR_S;

		if (old->is_transient && is_periodic && lasted <= 1.25 * length &&
		    fabs(last->after - old->after) <
			    RETURN_FRACTION * fabs(old->after - old->before))
			return true;
	}
	return false;
}

static void mark_transients(const struct series_point *series, size_t point_count,
			    struct series_shift *shifts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t end = i + 1; end < count && end <= i + 1 + TRANSIENT_INNER_SHIFTS;
		     end++) {
			if (!is_undone(&shifts[i], &shifts[end]))
				continue;
			for (; i <= end; i++)
				shifts[i].is_transient = true;
			i--;
			break;
		}
	}
	if (count && recurs(series, point_count, shifts, &shifts[count - 1]))
		shifts[count - 1].is_transient = true;
}

/* Fills the points with the values less their median, in units of *scale. False if constant. */
static bool standardise(struct segmentation *s, const struct series_point *series, double *center,
			double *scale)
{
	*center = median_between(series, 0, s->count);
	*scale = 0;
	for (size_t i = 0; i < s->count; i++)
		*scale = MAX(*scale, fabs(series[i].value / 2 - *center / 2));
	for (size_t i = 0; i<s->count && * scale> 0; i++)
		s->points[i] = (struct step_point){
			(double)i, (series[i].value / 2 - *center / 2) / *scale * 2, 1
		};
	return *scale > 0;
}

static void segment(struct segmentation *s, const struct series_point *series)
{
	cycle_remove(series, s->points, s->count, DAY_S);
	cycle_remove(series, s->points, s->count, WEEK_S);
	s->deviation = split_noise(s->points, s->count);
	split_clip_spikes(s->points, s->count, s->deviation);

	LIST_ADD(&s->edges);
	if (s->deviation > 0)
		propose(s, 0, s->count);
	LIST_ADD(&s->edges)->at = s->count;
	while (prune(s))
		;
}

size_t series_shifts(const struct series_point *series, size_t count, struct series_shift **out)
{
	AUTO_FREE struct step_point *points = xcalloc(count, sizeof(*points));
	struct segmentation s = { .points = points, .count = count };
	double center, scale;

	*out = NULL;
	if (count < 2 * MIN_LEVEL_POINTS || !standardise(&s, series, &center, &scale))
		return 0;
	segment(&s, series);

	size_t found = s.edges.count - 2;
	struct series_shift *shifts = xcalloc(found, sizeof(*shifts));
	for (size_t i = 0; i <= found; i++) {
		size_t first = s.edges.items[i].at, end = s.edges.items[i + 1].at;
		double clipped = center + scale * split_mean(points + first, end - first);
		double level = level_between(series, first, end, clipped, scale * s.deviation);

		if (i < found)
			shifts[i] = (struct series_shift){ .index = end, .before = level };
		if (i)
			shifts[i - 1].after = level;
	}
	mark_transients(series, count, shifts, found);
	free(s.edges.items);
	*out = shifts;
	return found;
}
