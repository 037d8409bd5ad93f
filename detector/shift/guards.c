#include "detector/shift/guards.h"

#include <math.h>

#include "base/timestamp.h"
#include "detector/shift/placebo.h"
#include "detector/shift/split.h"
#include "detector/shift/stats.h"

/* Below this many samples on a side, the normal approximation of the fit gets a second opinion. */
#define SMALL_COUNT 200
#define SMALL_COUNT_SCORE 4.0
/* A relative change this slight is within an hour's wander, so it has to last longer. */
#define SLIGHT_CHANGE 0.05
#define SLIGHT_HOLDS 4
/* The mix of requests can move a function by this much between night and noon. */
#define DAILY_SWING 0.2
/*
 * Fading is looked for while the after side is this short; later, it shows as a shift of its own.
 */
#define FADING_POINTS 24
/* The longest warm-up that is learnt from the earlier release. */
#define MAX_WARM_UP_S (6 * HOUR_S)
/* Points on each side of a jump that is compared with an earlier day's. */
#define CYCLE_POINTS 8
#define CLEAR_SCORE 3.5
#define LEVEL_POINTS 24
#define TREND_POINTS 12
#define TREND_SCORE 2.5
#define STEP_BESIDE_TREND_SCORE 5.5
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
		[OBJECTION_TREND] = "trend",
		[OBJECTION_USUAL] = "usual",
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

static bool is_too_early(const struct trace *trace, const struct trace_side *after, double size)
{
	const struct design *design = trace->design;
	bool can_grow = !design->is_over && trace->to == INT64_MAX;

	return after->points < 2 || trace_side(trace, ROLE_BEFORE).points < 2 ||
	       (can_grow &&
		after->end - after->start <
			design->hold_s * (fabs(size) < SLIGHT_CHANGE ? SLIGHT_HOLDS : 1)) ||
	       (!design->before_deploy && after->end - after->start < design->hold_s);
}

/* With no deploy to go by, a service's first morning looks like a step. */
static bool may_be_first_swing(const struct trace *trace, const struct trace_side *after,
			       double size)
{
	return !trace->design->before_deploy && !trace->design->is_drift &&
	       fabs(size) < DAILY_SWING &&
	       after->end - trace->observations.items->cell->time < DAY_S;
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

static bool is_cycle_over(const struct trace *trace, double first, double end, double size,
			  double deviation, double back, double span)
{
	double lead = MIN(span, (double)(trace->design->time - MAX(trace->from, 0)) /
					(double)trace->design->history->grain_s);

	end = MIN(end, first + span);
	struct level low = level_over(trace, -lead, 0, false);
	struct level high = level_over(trace, first, end, true);
	struct level old_low = level_over(trace, -back - lead, -back, false);
	struct level old_high = level_over(trace, first - back, end - back, false);
	double old_jump = old_high.mean - old_low.mean;

	return score(old_low, old_high, size, deviation) > CLEAR_SCORE &&
	       (high.mean - low.mean - old_jump) / size < 0.5 &&
	       (low.mean - old_low.mean) / old_jump < 0.5;
}

/*
 * A job that starts shows in the few points around the change, a slow swing in a part of the
 * period.
 */
int64_t guards_find_cycle(const struct trace *trace, double size, double deviation)
{
	static const int64_t periods_s[] = { DAY_S, WEEK_S };
	double first = INFINITY, end = -INFINITY;

	LIST_EACH(seen, &trace->observations) {
		first = seen->role == ROLE_AFTER ? MIN(first, seen->point.time) : first;
		end = seen->role == ROLE_AFTER ? seen->point.time + 1 : end;
	}
	for (size_t i = 0; i < ARRAY_SIZE(periods_s); i++) {
		double back = (double)periods_s[i] / (double)trace->design->history->grain_s;

		for (int span = CYCLE_POINTS; span <= CYCLE_MAX_POINTS; span *= 2)
			if (is_cycle_over(trace, first, end, size, deviation, back,
					  MIN(span, back / 2)))
				return periods_s[i];
	}
	return 0;
}

/* A drift must have passed where the function stood a day and a week earlier. */
static bool is_slow_cycle(const struct trace *trace, double first, double end, double size)
{
	double day = (double)DAY_S / (double)trace->design->history->grain_s, week = 7 * day;
	double now = level_over(trace, first, end, true).mean;

	return (now - level_over(trace, first - day, end - day, false).mean) / size < 0.1 ||
	       (now - level_over(trace, first - week, end - week, false).mean) / size < 0.5;
}

/*
 * Where a series wanders, the fit goes by the jump alone, and the end of a dip is a jump too. The
 * new level must also stand out from the whole before side, its last hours or the day before.
 */
static bool is_usual_level(const struct trace *trace, double first, double end, double size,
			   double whole_rise)
{
	double day = (double)DAY_S / (double)trace->design->history->grain_s;
	double near_end = MIN(end, first + LEVEL_POINTS),
	       now = level_over(trace, first, near_end, true).mean;
	double rises[] = { whole_rise, now - level_over(trace, -LEVEL_POINTS, 0, false).mean,
			   now - level_over(trace, first - day, near_end - day, false).mean };

	/*
	 * Without a deploy or a day before to go by, a level that the series has had is its own
	 * swing.
	 */
	for (int ago = CYCLE_POINTS; ago < MIN(day, 3 * CYCLE_MAX_POINTS) &&
				     !trace->design->before_deploy && isnan(rises[2]);
	     ago += CYCLE_POINTS / 2)
		if ((now - level_over(trace, -ago, CYCLE_POINTS / 2.0 - ago, false).mean) / size <
			    0.25 &&
		    trace->from == INT64_MIN)
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(rises); i++)
		if (rises[i] / size > 0.5)
			return false;
	return true;
}

struct line_sums {
	double weight, time, value, time_squares, products;
};

/*
 * The noise models wander but have no momentum, so the flank of a daily swing passes for a step.
 * This fits one slope to the points near the change, and asks what is left of the step beside it.
 */
static bool is_trend(const struct trace *trace, double first, struct step_estimate step,
		     double deviation)
{
	struct line_sums sides[2] = {};
	double squares = 0, products = 0;

	LIST_EACH(seen, &trace->observations) {
		const struct step_point *point = &seen->point;
		struct line_sums *side = &sides[seen->role == ROLE_AFTER];

		if (seen->role == ROLE_PAST || point->time < -TREND_POINTS ||
		    point->time >= first + TREND_POINTS ||
		    (seen->role == ROLE_HISTORY && point->time >= 0) ||
		    (seen->cell->time < trace->from &&
		     fabs(trace->cut_sizes[BEFORE]) > 2 * fabs(step.size)))
			continue;
		side->weight += point->weight;
		side->time += point->weight * point->time;
		side->value += point->weight * point->value;
		side->time_squares += point->weight * point->time * point->time;
		side->products += point->weight * point->time * point->value;
	}
	for (int i = BEFORE; i <= AFTER; i++) {
		sides[i].time /= sides[i].weight;
		sides[i].value /= sides[i].weight;
		squares += sides[i].time_squares - sides[i].weight * square(sides[i].time);
		products += sides[i].products - sides[i].weight * sides[i].time * sides[i].value;
	}

	double slope = products / squares, sign = copysign(1, step.size);
	double left = sides[AFTER].value - sides[BEFORE].value -
		      slope * (sides[AFTER].time - sides[BEFORE].time);
	return sign * slope * sqrt(squares) / deviation > TREND_SCORE &&
	       sign * left < STEP_BESIDE_TREND_SCORE * step.deviation;
}

enum objection guards_check_time(const struct trace *trace, struct step_estimate step,
				 double deviation)
{
	double size = step.size;
	struct trace_side before = trace_side(trace, ROLE_BEFORE),
			  after = trace_side(trace, ROLE_AFTER);
	AUTO_FREE struct step_point *points = xcalloc(after.points, sizeof(*points));

	/* A job is not the same size every night, so what is left of a cycle must outlast it. */
	if (trace->period_s && (after.end - after.start < MAX_WARM_UP_S || trace->to != INT64_MAX))
		return OBJECTION_CYCLE;
	if (is_too_early(trace, &after, size) || may_be_first_swing(trace, &after, size))
		return OBJECTION_TOO_EARLY;
	if (has_few_samples(&before, &after, size))
		return OBJECTION_FEW_SAMPLES;
	if (is_brief(trace, points, trace_points(trace, ROLE_AFTER, points), size))
		return OBJECTION_BRIEF;

	double first = points[0].time, end = points[after.points - 1].time + 1;
	if (trace->design->is_drift && (after.mean - before.mean) / size < 0.6)
		return OBJECTION_BRIEF;
	if (trace->design->is_drift)
		return is_slow_cycle(trace, first, end, size) ? OBJECTION_CYCLE : OBJECTION_NONE;
	if (is_usual_level(trace, first, end, size, after.mean - before.mean))
		return OBJECTION_USUAL;
	if (is_warm_up(trace, first, end, size, deviation))
		return OBJECTION_WARM_UP;
	if (guards_find_cycle(trace, size, deviation))
		return OBJECTION_CYCLE;
	if (is_trend(trace, first, step, deviation))
		return OBJECTION_TREND;
	return placebo_stands_out(trace, size, after.mean - before.mean) ? OBJECTION_NONE :
									   OBJECTION_USUAL;
}

enum objection guards_check_hosts(const struct host_agreement *agreement, double change)
{
	double sign = copysign(1, change);

	if (!agreement->hosts)
		return OBJECTION_NONE;
	/*
	 * Hosts that came or went, or that are outside the panel, can move the pooled share alone.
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
