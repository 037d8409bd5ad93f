#include "detector/experiment/bisection.h"

#include <math.h>

/* The search ends when no commit's side is in more doubt than this. */
#define FINAL_DOUBT 0.001
/* Suspicion steers until the doubt is this small. After that only measurements count. */
#define STEERED_DOUBT 0.02
/* Even a certain suspect leaves the rest of the chance to the others. */
#define TRUST_IN_SUSPICION 0.8
/* A commit is left when its own runs give these odds. Later doubt brings the search back. */
#define VISIT_ODDS 30
#define MIN_VISIT_PAIRS 2
/* No commit's runs count for more, so that one odd build cannot overrule all the others. */
#define MAX_ODDS 1e7
/* A commit that is built already is worth this many times its doubt. */
#define BUILT_PREFERENCE 1.5
/* A commit is ruled out when the likeliest explains the measurements this many times better. */
#define RULED_OUT_ODDS 50

static uint64_t *row_of(const struct bisection *bisection, size_t commit)
{
	return bisection->ancestry + commit * (bisection->count / 64 + 1);
}

void bisection_init(struct bisection *bisection, size_t count)
{
	*bisection = (struct bisection){ xcalloc(count, sizeof(*bisection->commits)), count,
					 xcalloc(count * (count / 64 + 1), sizeof(uint64_t)) };
	for (size_t i = 0; i < count; i++)
		row_of(bisection, i)[i / 64] = UINT64_C(1) << i % 64;
}

void bisection_clear(struct bisection *bisection)
{
	free(bisection->commits);
	free(bisection->ancestry);
	*bisection = (struct bisection){};
}

void bisection_add_parent(struct bisection *bisection, size_t child, size_t parent)
{
	for (size_t word = 0; word <= parent / 64; word++)
		row_of(bisection, child)[word] |= row_of(bisection, parent)[word];
}

bool bisection_has(const struct bisection *bisection, size_t commit, size_t ancestor)
{
	return row_of(bisection, commit)[ancestor / 64] >> ancestor % 64 & 1;
}

/*
 * How often noise puts a run on the wrong side is unknown, and differs from minute to minute. With
 * every rate below a half taken as equally likely, the chance that the minority is right is that of
 * no more heads than its size in one more toss of a coin than there were runs.
 */
double bisection_log_odds(const struct bisection_commit *commit)
{
	double tosses = 1.0 + commit->slow + commit->fast, log_term = -tosses * M_LN2, chance = 0;

	for (uint32_t heads = 0; heads <= MIN(commit->slow, commit->fast); heads++) {
		chance += exp(log_term);
		log_term += log((tosses - heads) / (heads + 1));
	}
	return COMPARE(commit->slow, commit->fast) * log(MIN((1 - chance) / chance, MAX_ODDS));
}

bool bisection_may_move_on(const struct bisection_commit *commit, size_t measured)
{
	return measured >= MIN_VISIT_PAIRS && fabs(bisection_log_odds(commit)) >= log(VISIT_ODDS);
}

static void normalise(double *weights, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += weights[i];
	for (size_t i = 0; sum && i < count; i++)
		weights[i] /= sum;
}

/* Each commit's chance of being the culprit, by the measurements alone. */
static double *weigh(const struct bisection *bisection)
{
	double *weights = xcalloc(bisection->count, sizeof(*weights)), best = -INFINITY;

	for (size_t probe = 0; probe < bisection->count; probe++) {
		const struct bisection_commit *commit = &bisection->commits[probe];
		double log_odds = commit->is_skipped ? 0 : bisection_log_odds(commit);

		for (size_t i = 0; log_odds && i <= probe; i++)
			weights[i] += bisection_has(bisection, probe, i) ? log_odds : 0;
	}
	for (size_t i = 0; i < bisection->count; i++)
		best = bisection->commits[i].is_cleared ? best : MAX(best, weights[i]);
	for (size_t i = 0; i < bisection->count; i++)
		weights[i] = bisection->commits[i].is_cleared ? 0 : exp(weights[i] - best);
	normalise(weights, bisection->count);
	return weights;
}

static void add_suspicion(const struct bisection *bisection, double *weights)
{
	double sum = 0;

	for (size_t i = 0; i < bisection->count; i++)
		sum += bisection->commits[i].suspicion;

	double trust = TRUST_IN_SUSPICION / MAX(sum, 1);
	for (size_t i = 0; i < bisection->count; i++)
		weights[i] *= trust * bisection->commits[i].suspicion +
			      (1 - trust * sum) / (double)bisection->count;
	normalise(weights, bisection->count);
}

static double chance_of_slow(const struct bisection *bisection, const double *weights, size_t probe)
{
	double chance = 0;

	for (size_t word = 0; word <= probe / 64; word++)
		for (uint64_t bits = row_of(bisection, probe)[word]; bits; bits &= bits - 1)
			chance += weights[64 * word + (size_t)__builtin_ctzll(bits)];
	return chance;
}

static bool can_tell_more(const struct bisection_commit *commit)
{
	return !commit->is_skipped && !commit->is_spent &&
	       fabs(bisection_log_odds(commit)) < log(MAX_ODDS);
}

static size_t most_doubtful(const struct bisection *bisection, const double *weights,
			    double min_doubt)
{
	size_t best = NO_COMMIT;
	double best_worth = 0;

	for (size_t probe = 0; probe + 1 < bisection->count; probe++) {
		const struct bisection_commit *commit = &bisection->commits[probe];
		double slow = can_tell_more(commit) ? chance_of_slow(bisection, weights, probe) : 0;
		double doubt = MIN(slow, 1 - slow);
		double worth = doubt * (commit->slow || commit->fast ? BUILT_PREFERENCE : 1);

		if (doubt >= min_doubt && worth > best_worth) {
			best = probe;
			best_worth = worth;
		}
	}
	return best;
}

size_t bisection_choose(const struct bisection *bisection)
{
	AUTO_FREE double *weights = weigh(bisection);
	size_t plain = most_doubtful(bisection, weights,
				     MIN(FINAL_DOUBT, 0.5 / (double)bisection->count));

	if (plain == NO_COMMIT)
		return plain;
	add_suspicion(bisection, weights);

	size_t steered = most_doubtful(bisection, weights, STEERED_DOUBT);
	return steered == NO_COMMIT ? plain : steered;
}

struct culprit_list bisection_culprits(const struct bisection *bisection)
{
	AUTO_FREE double *weights = weigh(bisection);
	struct culprit_list culprits = {};
	double best = 0;

	for (size_t i = 0; i < bisection->count; i++)
		best = MAX(best, weights[i]);
	for (size_t i = 0; i < bisection->count; i++)
		if (weights[i] * RULED_OUT_ODDS > best)
			*LIST_ADD(&culprits) = (struct culprit){ i, weights[i] };
	return culprits;
}
