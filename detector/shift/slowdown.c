/*
 * Each host's CPU rate is taken relative to its own earlier rate, and to the old release's hosts at
 * the same time. The hosts are the replicates, which covers load that wanders on each.
 */
#include "detector/shift/slowdown.h"

#include <math.h>

#include "base/timestamp.h"
#include "detector/shift/stats.h"

#define MIN_SLOWDOWN 0.05
#define MAX_DOUBT 2e-4
/* Hosts that agree better than this do so by luck. */
#define MIN_HOST_DEVIATION 0.01
#define HABIT_SPAN_S DAY_S

struct mean {
	double sum, weight;
};

static void mean_add(struct mean *mean, double value, double weight)
{
	mean->sum += value * weight;
	mean->weight += weight;
}

static double mean_of(const struct mean *mean)
{
	return mean->weight ? mean->sum / mean->weight : 0;
}

struct host {
	struct mean habit, sides[2];
};

static double log_rate(const struct host_cell *part)
{
	return log(part->cpu_s / part->seconds);
}

/* Adds one grain's host cells to the habits or, once the releases overlap, to the sides. */
static bool add_grain(const struct design *design, const struct host_cell *parts, size_t count,
		      struct host *hosts)
{
	int64_t time = design->history->cells.items[parts->cell].time;
	bool is_habit = time + design->history->grain_s <= design->time, has_after = false;
	struct mean control = {};

	for (const struct host_cell *part = parts; part < parts + count; part++) {
		has_after |= design->cells[part->cell].role == ROLE_AFTER;
		if (design->cells[part->cell].role == ROLE_BEFORE)
			mean_add(&control,
				 log_rate(part) -
					 (is_habit ? 0 : mean_of(&hosts[part->host].habit)),
				 part->seconds);
	}
	if (!control.weight || (is_habit ? time < design->time - HABIT_SPAN_S : !has_after))
		return false;
	for (const struct host_cell *part = parts; part < parts + count; part++) {
		struct host *host = &hosts[part->host];
		enum role role = design->cells[part->cell].role;
		double relative = log_rate(part) - mean_of(&control);

		if (role_is_side(role) && is_habit)
			mean_add(&host->habit, relative, part->seconds);
		else if (role_is_side(role))
			mean_add(&host->sides[role == ROLE_AFTER], relative - mean_of(&host->habit),
				 part->seconds);
	}
	return !is_habit;
}

/* Returns how long the releases overlap. */
static int64_t add_grains(const struct design *design, struct host *hosts)
{
	const struct history *history = design->history;
	const struct host_cell *parts = history->host_cells.items;
	int64_t overlap_s = 0;

	for (size_t first = 0, end = 0; first < history->host_cells.count; first = end) {
		int64_t time = history->cells.items[parts[first].cell].time;

		while (end < history->host_cells.count &&
		       history->cells.items[parts[end].cell].time == time)
			end++;
		overlap_s += add_grain(design, parts + first, end - first, hosts) ?
				     history->grain_s :
				     0;
	}
	return overlap_s;
}

bool slowdown_measure(const struct design *design, double scale, struct slowdown *out)
{
	size_t host_count = design->history->host_count;
	AUTO_FREE struct host *hosts = xcalloc(host_count, sizeof(*hosts));
	struct mean sides[2] = {}, habits = {};
	double squares = 0, strangers = 0;

	if (add_grains(design, hosts) < design->hold_s)
		return false;
	for (size_t h = 0; h < host_count; h++) {
		for (int side = BEFORE; side <= AFTER; side++)
			mean_add(&sides[side], mean_of(&hosts[h].sides[side]),
				 hosts[h].sides[side].weight > 0);
		mean_add(&habits, square(mean_of(&hosts[h].habit)), hosts[h].habit.weight > 0);
		strangers += hosts[h].sides[AFTER].weight && !hosts[h].habit.weight;
	}
	double df = sides[BEFORE].weight + sides[AFTER].weight - 2;
	if (df < 1 || !sides[BEFORE].weight || !sides[AFTER].weight)
		return false;
	for (size_t h = 0; h < host_count; h++)
		for (int side = BEFORE; side <= AFTER; side++)
			if (hosts[h].sides[side].weight)
				squares += square(mean_of(&hosts[h].sides[side]) -
						  mean_of(&sides[side]));

	/* The after side's own spread counts in full, so that one odd canary proves nothing. */
	double own = 0;
	for (size_t h = 0; h < host_count; h++)
		if (hosts[h].sides[AFTER].weight && sides[AFTER].weight > 1)
			own += square(mean_of(&hosts[h].sides[AFTER]) - mean_of(&sides[AFTER])) /
			       (sides[AFTER].weight - 1);
	double variance = MAX(squares / df, square(MIN_HOST_DEVIATION));
	double error = sqrt(variance / sides[BEFORE].weight +
			    MAX(variance, own) / sides[AFTER].weight +
			    2 * mean_of(&habits) * strangers / square(sides[AFTER].weight));
	double size = mean_of(&sides[AFTER]) - mean_of(&sides[BEFORE]) + log(scale);
	/* Close to Student's 97.5% point for any df. */
	double margin = (Z_95 + 2.4 / df + 8.3 / (df * df * df)) * error;

	*out = (struct slowdown){ expm1(size), expm1(size - margin), expm1(size + margin),
				  student_tail(size / error, df) };
	return true;
}

bool slowdown_holds(const struct slowdown *slowdown)
{
	return slowdown->doubt < MAX_DOUBT && slowdown->change >= MIN_SLOWDOWN;
}
