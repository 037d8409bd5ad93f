#include "detector/shift/split.h"

#include <math.h>

#include "base/mem.h"
#include "detector/shift/stats.h"

#define MEDIAN_POINTS (2 * SPIKE_POINTS + 1)
#define CLIP_DEVIATIONS 3.0
/* A jump compares this many points on each side, and needs this many others to be judged by. */
#define JUMP_POINTS 4
#define JUMP_MIN_PEERS 24
/*
 * A high quantile rather than the median, so that a series with two modes or of small counts has
 * the deviation that it really shows. The second number is that quantile of |N(0, 1)|.
 */
#define NOISE_QUANTILE 0.85
#define NORMAL_AT_NOISE_QUANTILE 1.439531

double split_mean(const struct step_point *points, size_t count)
{
	double sum = 0, weight = 0;

	for (size_t i = 0; i < count; i++) {
		sum += points[i].weight * points[i].value;
		weight += points[i].weight;
	}
	return sum / weight;
}

double split_noise(const struct step_point *points, size_t count)
{
	if (count < 2)
		return 0;

	AUTO_FREE double *sizes = xreallocarray(NULL, count - 1, sizeof(*sizes));
	double squares = 0;

	for (size_t i = 1; i < count; i++) {
		sizes[i - 1] = square(points[i].value - points[i - 1].value) /
			       (1 / points[i].weight + 1 / points[i - 1].weight);
		squares += sizes[i - 1];
	}
	double robust = sqrt(quantile(sizes, count - 1, NOISE_QUANTILE)) / NORMAL_AT_NOISE_QUANTILE;
	double plain = sqrt(squares / (double)(count - 1));
	return robust > 0 ? MIN(robust, plain) : plain;
}

void split_clip_spikes(struct step_point *points, size_t count, double deviation)
{
	if (count < MEDIAN_POINTS)
		return;

	AUTO_FREE double *original = xreallocarray(NULL, count, sizeof(*original));
	for (size_t i = 0; i < count; i++)
		original[i] = points[i].value;
	for (size_t i = 0; i < count; i++) {
		size_t first = MIN(i - MIN(i, SPIKE_POINTS), count - MEDIAN_POINTS);
		double reach = CLIP_DEVIATIONS * deviation / sqrt(points[i].weight);
		double around[MEDIAN_POINTS];
		int close = 0;

		for (size_t k = 0; k < MEDIAN_POINTS; k++) {
			around[k] = original[first + k];
			close += fabs(around[k] - original[i]) <= reach;
		}
		if (close > SPIKE_POINTS)
			continue;
		double median = quantile(around, MEDIAN_POINTS, 0.5);
		double off = fabs(original[i] - median);
		points[i].value = median +
				  copysign(MIN(off, MAX(2 * reach - off, 0)), original[i] - median);
	}
}

struct split split_by_means(const struct step_point *points, size_t count, size_t min_side,
			    double deviation)
{
	double mean = split_mean(points, count), total = 0, weight = 0, sum = 0, best_gain = 0;
	struct split best = {};

	for (size_t i = 0; i < count; i++)
		total += points[i].weight;
	for (size_t at = 1; at + min_side <= count && at < count; at++) {
		weight += points[at - 1].weight;
		sum += points[at - 1].weight * (points[at - 1].value - mean);

		double size = -sum * total / (weight * (total - weight));
		if (at < min_side || -size * sum <= best_gain)
			continue;
		best_gain = -size * sum;
		best = (struct split){ at, size };
	}
	best.score = best.at ? sqrt(best_gain) / deviation : 0;
	return best;
}

/* The deviation that means of many points behave as if they had, taking the rest to be AR(1). */
static double long_run_deviation(const struct step_point *points, size_t count, size_t at)
{
	double means[] = { split_mean(points, at), split_mean(points + at, count - at) };
	double squares = 0, products = 0, previous = 0;

	for (size_t i = 0; i < count; i++) {
		double residual = (points[i].value - means[i >= at]) * sqrt(points[i].weight);

		squares += residual * residual;
		products += residual * previous;
		previous = residual;
	}
	double memory = squares > 0 ? MAX(0, MIN(products / squares, 0.99)) : 0;
	return sqrt(squares / (double)count * (1 + memory) / (1 - memory));
}

static struct split sharpest_jump(const struct step_point *points, size_t count, size_t min_side,
				  double min_deviation)
{
	size_t margin = MAX(min_side, JUMP_POINTS), peers = 0;
	struct split best = {};

	if (count < 2 * margin + JUMP_MIN_PEERS)
		return best;

	AUTO_FREE double *scores = xreallocarray(NULL, count, sizeof(*scores));
	for (size_t at = JUMP_POINTS; at + JUMP_POINTS <= count; at++) {
		double weights[2] = {}, sums[2] = {};

		for (size_t i = at - JUMP_POINTS; i < at + JUMP_POINTS; i++) {
			weights[i >= at] += points[i].weight;
			sums[i >= at] += points[i].weight * points[i].value;
		}
		double size = sums[1] / weights[1] - sums[0] / weights[0];
		double score = fabs(size) / sqrt(1 / weights[0] + 1 / weights[1]);
		scores[peers++] = score;
		if (score > best.score && at >= margin && at + margin <= count)
			best = (struct split){ at, size, score };
	}
	best.score /= MAX(quantile(scores, peers, 0.5) / NORMAL_MAD, min_deviation);
	return best;
}

struct split split_find(const struct step_point *points, size_t count, size_t min_side,
			double min_deviation)
{
	struct split level = split_by_means(points, count, min_side, 1);

	if (!level.at)
		return level;
	level.score /= MAX(long_run_deviation(points, count, level.at), min_deviation);

	struct split jump = sharpest_jump(points, count, min_side, min_deviation);
	return jump.score > level.score ? jump : level;
}
