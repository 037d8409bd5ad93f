#include "detector/shift/guards.h"

#include <math.h>

#include "base/timestamp.h"
#include "detector/shift/split.h"
#include "detector/shift/stats.h"

/* Below this many samples on a side, the normal approximation of the fit gets a second opinion. */
#define SMALL_COUNT 200
#define SMALL_COUNT_SCORE 4.0
/* Fading is looked for while the after side is this short; later, it shows as a shift of its own.
 */
#define FADING_POINTS 24
/* The longest warm-up that is learnt from the earlier release. */
#define MAX_WARM_UP_S (6 * HOUR_S)
/* Points on each side of a jump that is compared with an earlier day's. */
#define CYCLE_POINTS 8
#define CLEAR_SCORE 3.5
/* One odd host among any number gives 1; two hosts that agree within a factor of two give 3. */
#define HOST_SCORE 3.0
#define OFF_TIME_POINTS 2

const char *objection_name(enum objection objection)
{
	static const char *const names[] = {
		[OBJECTION_NONE] = NULL,
		[OBJECTION_TOO_EARLY] = "too_early",
		[OBJECTION_FEW_SAMPLES] = "too_few_samples",
		[OBJECTION_BRIEF] = "brief",
		[OBJECTION_WARM_UP] = "warm_up",
		[OBJECTION_CYCLE] = "cycle",
		[OBJECTION_ODD_HOSTS] = "odd_hosts",
	};

	return names[objection];
}

struct level {
	double mean, weight;
};

/* The level over [from, to), in grains from the design's time, of the after side or of the rest. */
static struct level level_over(const struct trace *trace, double from, double to, bool is_after)
{
	struct level level = {};

	LIST_EACH(seen, &trace->observations) {
		if (seen->point.time < from || seen->point.time >= to ||
		    (seen->role == ROLE_AFTER) != is_after)
			continue;
		level.mean += seen->point.weight * seen->point.value;
		level.weight += seen->point.weight;
	}
	level.mean = level.weight ? level.mean / level.weight : NAN;
	return level;
}

/* How many deviations `high` lies beyond `low` in the direction of size; NAN if either is empty. */
static double score(struct level low, struct level high, double size, double deviation)
{
	return copysign(1, size) * (high.mean - low.mean) /
	       (deviation * sqrt(1 / low.weight + 1 / high.weight));
}

static bool is_too_early(const struct trace *trace, const struct trace_side *after)
{
	const struct design *design = trace->design;
	bool can_grow = !design->is_over && trace->to == INT64_MAX;

	return after->points < 2 || trace_side(trace, ROLE_BEFORE).points < 2 ||
	       (can_grow && after->end - after->start < design->hold_s) ||
	       (!design->before_deploy && after->end - after->start < design->hold_s);
}

static bool has_few_samples(const struct trace_side *before, const struct trace_side *after,
			    double size)
{
	return MIN(before->count, after->count) < SMALL_COUNT &&
	       copysign(1, size) * poisson_contrast(before->count, before->exposure, after->count,
						    after->exposure) <
		       SMALL_COUNT_SCORE;
}

/* Half of the step must remain without any one run that is shorter than the hold time. */
static bool is_brief(const struct trace *trace, const struct step_point *after, size_t count,
		     double size)
{
	int64_t grain_s = trace->design->history->grain_s;
	size_t run = MIN((size_t)MAX((trace->design->hold_s + grain_s - 1) / grain_s - 1, 1),
			 count - 1);
	double mean = split_mean(after, count), total = 0, sum = 0, weight = 0;

	for (size_t i = 0; i < count; i++)
		total += after[i].weight;
	for (size_t i = 0; i < count; i++) {
		sum += after[i].weight * (after[i].value - mean);
		weight += after[i].weight;
		if (i >= run) {
			sum -= after[i - run].weight * (after[i - run].value - mean);
			weight -= after[i - run].weight;
		}
		if (sum / (total - weight) / size > 0.5)
			return true;
	}

	size_t third = (count + 2) / 3;
	return count <= FADING_POINTS &&
	       (split_mean(after, third) - split_mean(after + count - third, third)) / size > 0.6;
}

static bool is_warm_up(const struct trace *trace, double first, double end, double size,
		       double deviation)
{
	const struct design *design = trace->design;
	double grain_s = (double)design->history->grain_s;
	double deploy = (double)(design->before_deploy - design->time) / grain_s;

	if (!design->before_deploy || end * grain_s > MAX_WARM_UP_S || deploy + 2 * end > 0)
		return false;

	struct level young = level_over(trace, deploy + first, deploy + end, false);
	struct level old = level_over(trace, deploy / 2, 0, false);
	return score(old, young, size, deviation) > CLEAR_SCORE &&
	       (level_over(trace, first, end, true).mean - young.mean) / size < 0.5;
}

static bool is_cycle(const struct trace *trace, double first, double end, double size,
		     double deviation, int64_t period_s)
{
	double back = (double)period_s / (double)trace->design->history->grain_s;

	end = MIN(end, first + CYCLE_POINTS);
	struct level low = level_over(trace, -CYCLE_POINTS, 0, false);
	struct level high = level_over(trace, first, end, true);
	struct level old_low = level_over(trace, -back - CYCLE_POINTS, -back, false);
	struct level old_high = level_over(trace, first - back, end - back, false);
	double old_jump = old_high.mean - old_low.mean;

	return score(old_low, old_high, size, deviation) > CLEAR_SCORE &&
	       (high.mean - low.mean - old_jump) / size < 0.5 &&
	       (low.mean - old_low.mean) / old_jump < 0.5;
}

/* A drift must have passed where the function stood a day and a week earlier. */
static bool is_slow_cycle(const struct trace *trace, double first, double end, double size)
{
	double day = (double)DAY_S / (double)trace->design->history->grain_s, week = 7 * day;
	double now = level_over(trace, first, end, true).mean;

	return (now - level_over(trace, first - day, end - day, false).mean) / size < 0.1 ||
	       (now - level_over(trace, first - week, end - week, false).mean) / size < 0.5;
}

enum objection guards_check_time(const struct trace *trace, double size, double deviation)
{
	struct trace_side before = trace_side(trace, ROLE_BEFORE),
			  after = trace_side(trace, ROLE_AFTER);
	AUTO_FREE struct step_point *points = xcalloc(after.points, sizeof(*points));

	if (is_too_early(trace, &after))
		return OBJECTION_TOO_EARLY;
	if (has_few_samples(&before, &after, size))
		return OBJECTION_FEW_SAMPLES;
	if (is_brief(trace, points, trace_points(trace, ROLE_AFTER, points), size))
		return OBJECTION_BRIEF;

	double first = points[0].time, end = points[after.points - 1].time + 1;
	if (trace->design->is_drift)
		return is_slow_cycle(trace, first, end, size) ? OBJECTION_CYCLE : OBJECTION_NONE;
	if (is_warm_up(trace, first, end, size, deviation))
		return OBJECTION_WARM_UP;
	if (is_cycle(trace, first, end, size, deviation, DAY_S) ||
	    is_cycle(trace, first, end, size, deviation, WEEK_S))
		return OBJECTION_CYCLE;
	return OBJECTION_NONE;
}

enum objection guards_check_hosts(const struct host_agreement *agreement, double change)
{
	double sign = copysign(1, change);

	if (!agreement->hosts)
		return OBJECTION_NONE;
	/* Hosts that came or went, or that are outside the panel, can move the pooled share alone.
	 */
	double missing = sign * (agreement->pooled - agreement->change) - 2 * agreement->error;
	double seen = MIN(fabs(change),
			  fabs(change) - sign * (agreement->pooled - agreement->change));
	bool is_shared = missing < fabs(change) / 2 && seen >= HOST_SCORE * agreement->error;

	return is_shared ? OBJECTION_NONE : OBJECTION_ODD_HOSTS;
}

/* Whether each of these points lies nearer to the other side, and together clearly so. */
static bool strays(const struct step_point *points, struct level rest, double towards,
		   double deviation)
{
	struct level level = { split_mean(points, OFF_TIME_POINTS) };

	for (size_t i = 0; i < OFF_TIME_POINTS; i++) {
		if (!((points[i].value - rest.mean) / towards > 0.7))
			return false;
		level.weight += points[i].weight;
	}
	return score(rest, level, towards, deviation) > 1.5 * CLEAR_SCORE;
}

bool guards_is_off_time(const struct trace *trace, double size, double deviation)
{
	AUTO_FREE struct step_point *points = xcalloc(trace->observations.count, sizeof(*points));
	size_t count = trace_points(trace, ROLE_BEFORE, points);

	while (count && points[count - 1].time >= 0)
		count--;
	if (count >= 2 * OFF_TIME_POINTS) {
		const struct step_point *last = points + count - OFF_TIME_POINTS;

		if (strays(last, level_over(trace, last->time - CYCLE_POINTS, last->time, false),
			   size, deviation))
			return true;
	}
	count = trace_points(trace, ROLE_AFTER, points);
	if (count < 2 * OFF_TIME_POINTS)
		return false;

	double next = points[OFF_TIME_POINTS].time;
	return strays(points, level_over(trace, next, next + CYCLE_POINTS, true), -size, deviation);
}
