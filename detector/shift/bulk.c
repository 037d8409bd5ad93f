#include "detector/shift/bulk.h"

#include <math.h>

#include "base/mem.h"
#include "detector/shift/stats.h"

/* Fewer samples than this before the change make a ratio too coarse to vote. */
#define MIN_VOTER_SAMPLES 5.0
#define MEMBER_DEVIATIONS 3.0
/* Ratios that scatter more than this, as a log ratio, are of several groups and not of one bulk. */
#define MAX_SPREAD 0.1
/* A minority must hold this much of the votes, and stand this far off as a log ratio. */
#define MINORITY_VOTES 0.05
#define MINORITY_DISTANCE 0.05

static double log_ratio(const struct bulk_function *function)
{
	return log((function->after + 0.5) / (function->expected + 0.5));
}

static double counting_variance(const struct bulk_function *function, double log_scale)
{
	return 1 / (function->before + 0.5) + 1 / (function->expected * exp(log_scale) + 0.5);
}

/* A large function knows its ratio better, but must not outvote the rest: hence the root. */
static size_t collect_votes(const struct bulk_function *functions, size_t count,
			    struct weighted *votes)
{
	size_t voters = 0;

	for (size_t i = 0; i < count; i++)
		if (functions[i].before >= MIN_VOTER_SAMPLES && !functions[i].abstains)
			votes[voters++] = (struct weighted){ log_ratio(&functions[i]),
							     sqrt(functions[i].before) };
	return voters;
}

static double spread_around(struct weighted *votes, size_t count, double center)
{
	for (size_t i = 0; i < count; i++)
		votes[i].value = fabs(votes[i].value - center);
	return weighted_median(votes, count) / NORMAL_MAD;
}

static bool is_member(const struct bulk_function *function, double center, double spread)
{
	return fabs(log_ratio(function) - center) <=
	       MEMBER_DEVIATIONS * sqrt(square(spread) + counting_variance(function, center));
}

/* The ratio of the members' sums is steadier than the median, and exactly 1 if nothing moved. */
static double members_scale(const struct bulk_function *functions, size_t count, double center,
			    double spread)
{
	double expected = 0, after = 0;

	for (size_t i = 0; i < count; i++) {
		if (!is_member(&functions[i], center, spread))
			continue;
		expected += functions[i].expected;
		after += functions[i].after;
	}
	return expected > 0 && after > 0 ? after / expected : 1;
}

struct bulk bulk_find(const struct bulk_function *functions, size_t count)
{
	AUTO_FREE struct weighted *votes = xcalloc(count, sizeof(*votes));
	AUTO_FREE struct bulk_function *minority = xcalloc(count, sizeof(*minority));
	size_t voters = 0;
	double total = 0;

	/* A function that is gone was renamed or removed, and says nothing about the others. */
	for (size_t i = 0; i < count; i++)
		if (functions[i].after > 0 || functions[i].expected < 10 * MIN_VOTER_SAMPLES)
			minority[voters++] = functions[i];
	voters = collect_votes(minority, voters, votes);
	if (!voters)
		return (struct bulk){ { 1 }, 1, .spread = INFINITY };
	for (size_t i = 0; i < voters; i++)
		total += votes[i].weight;

	double center = weighted_median(votes, voters);
	double spread = fmin(spread_around(votes, voters, center), MAX_SPREAD);
	struct bulk bulk = {
		{ members_scale(functions, count, center, spread) }, 1, { center }, spread
	};

	for (int sign = -1; sign <= 1; sign += 2) {
		size_t size = 0;
		double held = 0;

		for (size_t i = 0; i < count; i++)
			if (functions[i].after > 0 && !functions[i].abstains &&
			    !is_member(&functions[i], center, spread) &&
			    sign * (log_ratio(&functions[i]) - center) > MINORITY_DISTANCE)
				minority[size++] = functions[i];
		voters = collect_votes(minority, size, votes);
		for (size_t i = 0; i < voters; i++)
			held += votes[i].weight;
		if (held < MINORITY_VOTES * total)
			continue;
		bulk.centers[bulk.count] = weighted_median(votes, voters);
		bulk.scales[bulk.count] = members_scale(minority, size, bulk.centers[bulk.count],
							spread);
		bulk.count++;
	}
	return bulk;
}

bool bulk_has(const struct bulk *bulk, size_t scale, const struct bulk_function *function)
{
	return is_member(function, bulk->centers[scale], bulk->spread);
}
