#include "detector/shift/placebo.h"

#include <math.h>

#include "detector/shift/split.h"
#include "detector/shift/stats.h"

#define MIN_PLACEBOS 16
#define JUMP_SCORE 5.0
#define LEVEL_SCORE 4.5
/* Below this part of the fitted step, the sides' means do not bear it out. */
#define BORNE_OUT 0.75
/* A quantile of |N(0, 1)|, high enough to see a swing and low enough to pass over a real shift. */
#define QUANTILE 0.8
#define NORMAL_AT_QUANTILE 1.281552

struct run {
	struct step_point *points;
	size_t count;
};

static double spread_of(double *sizes, size_t count)
{
	return count < MIN_PLACEBOS ? 0 : quantile(sizes, count, QUANTILE) / NORMAL_AT_QUANTILE;
}

/* Of the difference between two windows that are `gap` points apart. 0 if it is not known. */
static double jump_spread(struct run past, size_t window, size_t gap, double *sizes)
{
	size_t count = 0;

	for (const struct step_point *at = past.points;
	     at + 2 * window + gap <= past.points + past.count; at++)
		sizes[count++] =
			fabs(split_mean(at + window + gap, window) - split_mean(at, window));
	return spread_of(sizes, count);
}

/* Of a window's mean around the whole run's. */
static double level_spread(struct run before, size_t window, double *sizes)
{
	double mean = split_mean(before.points, before.count);
	size_t count = 0;

	for (size_t i = 0; before.count >= 3 * window && i + window <= before.count; i++)
		sizes[count++] = fabs(split_mean(before.points + i, window) - mean);
	return spread_of(sizes, count);
}

bool placebo_stands_out(const struct trace *trace, double size, double whole_rise)
{
	size_t room = trace->observations.count;
	AUTO_FREE struct step_point *points = xcalloc(3 * room, sizeof(*points));
	AUTO_FREE double *sizes = xcalloc(room, sizeof(*sizes));
	struct run past = { points },
		   before = { points + room, trace_points(trace, ROLE_BEFORE, points + room) };
	struct run after = { points + 2 * room,
			     trace_points(trace, ROLE_AFTER, points + 2 * room) };

	LIST_EACH(seen, &trace->observations)
		if (seen->point.time < 0 && seen->role != ROLE_PAST)
			past.points[past.count++] = seen->point;
	/* Hosts that ran the earlier release meanwhile are a better control than the past. */
	if (before.points[before.count - 1].time > after.points->time)
		return true;
	if (whole_rise / size > BORNE_OUT &&
	    fabs(whole_rise) >= LEVEL_SCORE * level_spread(before, after.count, sizes))
		return true;

	size_t gap = (size_t)MIN(
		MAX(after.points->time - before.points[before.count - 1].time - 1, 0), 8);
	for (size_t window = 2; window <= MIN(MIN(before.count, after.count), 8); window *= 2) {
		double jump = split_mean(after.points, window) -
			      split_mean(before.points + before.count - window, window);

		if (copysign(1, size) * jump >=
			    JUMP_SCORE * jump_spread(past, window, gap, sizes) &&
		    (window == 2 || past.count > 2 * window + gap + MIN_PLACEBOS))
			return true;
	}
	return false;
}
