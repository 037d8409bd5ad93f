#include "detector/shift/trace.h"

#include <math.h>

#include "detector/shift/split.h"
#include "detector/shift/stats.h"

/* How clear another shift must be to end a side, and how many are looked for. */
#define CUT_SCORE 5.5
#define MAX_CUTS 4
/* With fewer points after the change, a spike there cannot be told, so none is clipped anywhere. */
#define MIN_POINTS_TO_CLIP 8

/* Segment 0 holds both sides; the earlier releases follow these. */
enum { SEGMENT_MAIN, SEGMENT_CUT_BEFORE, SEGMENT_CUT_AFTER = SEGMENT_CUT_BEFORE + 2 * MAX_CUTS };
#define FIRST_RELEASE_SEGMENT (SEGMENT_CUT_AFTER + 4 * MAX_CUTS)

static void observe(struct trace *trace, struct pairing *pairing, const struct subject *subject,
		    const struct yardstick *yardstick)
{
	const struct design *design = trace->design;
	const struct history *history = design->history;
	AUTO_FREE double *factors = xreallocarray(NULL, history->cells.count, sizeof(*factors));

	trace->host_doubt = pairing_adjust(pairing, subject, factors);
	for (size_t c = 0; c < history->cells.count; c++) {
		const struct history_cell *cell = &history->cells.items[c];
		const struct design_cell *part = &design->cells[c];

		if (part->role == ROLE_NONE)
			continue;
		*LIST_ADD(&trace->observations) = (struct observation){
			.cell = cell,
			.given_role = part->role,
			.role = part->role,
			.count = subject_count(subject, history, c),
			.exposure = cell->samples * MAX(factors[c], 0.01) *
				    yardstick_at(yardstick, design, c),
			.point = { .time = (double)(cell->time - design->time) /
					   (double)history->grain_s,
				   .x = part->progress,
				   .segment = part->role == ROLE_HISTORY ?
						      FIRST_RELEASE_SEGMENT + cell->release :
						      SEGMENT_MAIN },
		};
	}
}

static void transform(struct trace *trace)
{
	struct trace_side sides[] = { trace_side(trace, ROLE_BEFORE),
				      trace_side(trace, ROLE_AFTER) };
	double points = (double)(sides[BEFORE].points + sides[AFTER].points);

	trace->unit_samples = (sides[BEFORE].samples + sides[AFTER].samples) / points;
	trace->offset = OFFSET_SAMPLES / MIN(sides[BEFORE].samples / (double)sides[BEFORE].points,
					     sides[AFTER].samples / (double)sides[AFTER].points);
	for (int side = BEFORE; side <= AFTER; side++) {
		/*
		 * Half a sample more keeps the noise of a function that was never seen above zero.
		 */
		double raw = (sides[side].count + 0.5) / (sides[side].samples + 1);
		double share = (sides[side].count + 0.5) / sides[side].exposure;
		double relative = MAX(1 - raw, 1 / sides[side].samples) /
				  (raw * trace->unit_samples);

		trace->counting_noise += relative * square(share / (share + trace->offset)) *
					 (double)sides[side].points / points;
	}
	LIST_EACH(seen, &trace->observations) {
		seen->point.value = log(seen->count / seen->exposure + trace->offset);
		seen->point.weight = seen->cell->samples / trace->unit_samples;
	}
}

size_t trace_points(const struct trace *trace, enum role role, struct step_point *out)
{
	size_t count = 0;

	LIST_EACH(seen, &trace->observations)
		if (seen->role == role)
			out[count++] = seen->point;
	return count;
}

/* Makes what lies beyond a shift into a segment of its own. */
static void cut_at(struct trace *trace, double time, double size, unsigned number)
{
	bool is_earlier = time <= 0;

	trace->cut_sizes[!is_earlier] = size;
	*(is_earlier ? &trace->from : &trace->to) =
		trace->design->time + llround(time * (double)trace->design->history->grain_s);
	LIST_EACH(seen, &trace->observations) {
		if (!role_is_side(seen->role) || (seen->point.time < time) != is_earlier)
			continue;
		seen->point.segment = is_earlier ? SEGMENT_CUT_BEFORE + number :
						   SEGMENT_CUT_AFTER + 2 * number +
							   (seen->role == ROLE_AFTER);
		seen->point.x = 0;
		seen->role = ROLE_HISTORY;
	}
}

static void cut_other_shifts(struct trace *trace)
{
	AUTO_FREE struct step_point *points = xreallocarray(NULL, trace->observations.count,
							    sizeof(*points));
	double floor = sqrt(trace->counting_noise);
	unsigned cuts = 0;

	for (int side = BEFORE; side <= AFTER; side++) {
		for (int round = 0; round < MAX_CUTS; round++) {
			size_t count = trace_points(trace, side ? ROLE_AFTER : ROLE_BEFORE, points);

			split_clip_spikes(points, count, MAX(split_noise(points, count), floor));
			struct split split = split_find(points, count, SPIKE_POINTS + 1, floor);
			if (split.score < CUT_SCORE)
				break;
			cut_at(trace, points[split.at].time, split.size, cuts++);
		}
	}
}

void trace_build(struct trace *trace, const struct design *design, struct pairing *pairing,
		 const struct subject *subject, const struct yardstick *yardstick)
{
	*trace = (struct trace){ .design = design, .from = INT64_MIN, .to = INT64_MAX };
	observe(trace, pairing, subject, yardstick);
	if (!trace_side(trace, ROLE_BEFORE).points || !trace_side(trace, ROLE_AFTER).points) {
		trace->offset = NAN;
		return;
	}
	transform(trace);
	if (!design->is_drift)
		cut_other_shifts(trace);
}

void trace_remove_cycle(struct trace *trace, int64_t period_s)
{
	AUTO_FREE struct observation *old = trace->observations.items;
	size_t count = trace->observations.count, past = 0;

	*trace = (struct trace){ trace->design,
				 .period_s = period_s,
				 .offset = trace->offset,
				 .unit_samples = trace->unit_samples,
				 .counting_noise = 2 * trace->counting_noise,
				 .host_doubt = trace->host_doubt,
				 .from = INT64_MIN,
				 .to = INT64_MAX };
	for (size_t i = 0; i < count; i++) {
		struct observation seen = old[i];

		while (old[past].cell->time < seen.cell->time - period_s)
			past++;
		if (!role_is_side(seen.given_role) ||
		    old[past].cell->time != seen.cell->time - period_s ||
		    old[past].given_role == ROLE_AFTER)
			continue;
		seen.role = seen.given_role;
		seen.point = (struct step_point){ seen.point.time,
						  seen.point.value - old[past].point.value,
						  seen.point.weight, seen.role == ROLE_AFTER };
		*LIST_ADD(&trace->observations) = seen;
	}
	cut_other_shifts(trace);
}

void trace_clear(struct trace *trace)
{
	free(trace->observations.items);
}

static int compare_by_level(const void *left, const void *right)
{
	const struct step_point *a = left, *b = right;

	return COMPARE(a->segment, b->segment) ?: COMPARE(a->x, b->x) ?: COMPARE(a->time, b->time);
}

static int compare_by_time(const void *left, const void *right)
{
	const struct step_point *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->x, b->x);
}

static void clip_each_level(struct step_point *points, size_t count, double floor)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && points[end].segment == points[first].segment &&
		       points[end].x == points[first].x)
			end++;
		split_clip_spikes(points + first, end - first,
				  MAX(split_noise(points + first, end - first), floor));
	}
}

bool trace_fit(const struct trace *trace, struct step_fit *fit)
{
	AUTO_FREE struct step_point *points = xreallocarray(NULL, trace->observations.count,
							    sizeof(*points));
	size_t count = 0, main_count = 0, after_count = 0;

	if (isnan(trace->offset))
		return false;
	LIST_EACH(seen, &trace->observations) {
		if (seen->role == ROLE_PAST)
			continue;
		points[count++] = seen->point;
		main_count += seen->point.segment == SEGMENT_MAIN;
		after_count += seen->role == ROLE_AFTER;
	}
	mem_sort(points, count, sizeof(*points), compare_by_level);
	if (after_count >= MIN_POINTS_TO_CLIP)
		clip_each_level(points, count, sqrt(trace->counting_noise));
	mem_sort(points, main_count, sizeof(*points), compare_by_time);
	return step_fit(points, count, fit);
}

/* Weighted by samples, so that a sliver of a grain at a deploy does not count as a whole one. */
static double variation(const struct trace *trace, enum role role, const struct trace_side *side)
{
	const struct observation *seen = trace->observations.items;
	const struct observation *end = seen + trace->observations.count;
	double mean = side->count / side->samples, squares = 0, steps = 0;

	while (seen < end) {
		double count = 0, samples = 0;

		for (int64_t time = seen->cell->time; seen < end && seen->cell->time == time;
		     seen++) {
			count += seen->role == role ? seen->count : 0;
			samples += seen->role == role ? seen->cell->samples : 0;
		}
		squares += samples ? samples * square(count / samples - mean) : 0;
		steps += samples > 0;
	}
	return steps > 1 && mean > 0 ? sqrt(squares / side->samples * steps / (steps - 1)) / mean :
				       NAN;
}

struct trace_side trace_side(const struct trace *trace, enum role role)
{
	struct trace_side side = { .cv = NAN };
	int64_t last_time = 0;

	LIST_EACH(seen, &trace->observations) {
		if (seen->role != role)
			continue;
		side.steps += !side.points || seen->cell->time != last_time;
		last_time = seen->cell->time;
		side.start = side.points++ ? MIN(side.start, seen->cell->start) : seen->cell->start;
		side.end = MAX(side.end, seen->cell->end);
		side.count += seen->count;
		side.samples += seen->cell->samples;
		side.exposure += seen->exposure;
		side.mean += seen->cell->samples * seen->point.value;
	}
	if (side.points) {
		side.mean /= side.samples;
		side.cv = variation(trace, role, &side);
	}
	return side;
}
