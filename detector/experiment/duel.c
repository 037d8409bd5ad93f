#include "detector/experiment/duel.h"

#include <math.h>

#include "base/clock.h"
#include "detector/experiment/console.h"

/* The sides take turns under the sampler, so that both meet the same states of the machine. */
#define LONGEST_TURN_S 0.5

static double seconds_since(int64_t start_ns)
{
	return (double)(clock_monotonic_ns() - start_ns) / NS_PER_S;
}

static void drop_profiles(struct duel *duel)
{
	for (int side = 0; side < SIDES; side++)
		profile_free(MOVE(duel->profiles[side]));
}

void duel_clear(struct duel *duel)
{
	free(duel->pairs.items);
	drop_profiles(duel);
	*duel = (struct duel){};
}

static int warm_up(struct duel *duel, struct lab *lab, int64_t start_ns, struct error *error)
{
	double ignored[LIMIT_EXPERIMENT_METRICS];
	int err = 0;

	for (uint64_t i = 0; !err && i < lab->options->warm_ups; i++) {
		if (i && seconds_since(start_ns) > lab->options->budget_s / 2)
			break;
		console_progress("warming up");
		for (int side = 0; !err && side < SIDES; side++)
			err = lab_run(lab, &duel->entrants[side], ignored, error);
	}
	return err;
}

static void show_progress(const struct duel *duel, const struct lab *lab)
{
	AUTO_CLEAR(buf) struct buf changes = {};

	for (size_t m = 0; duel->judgement.pair_count && m < lab->metrics.count; m++) {
		const struct estimate *estimate = &duel->judgement.estimates[m];

		if (lab->metrics.items[m].is_judged)
			buf_printf(&changes, ", %s %+.1f..%+.1f%%", lab->metrics.items[m].name,
				   100 * estimate->interval.low, 100 * estimate->interval.high);
	}
	console_progress("%.0f/%.0f s, %zu pairs%s", duel->seconds, lab->options->budget_s,
			 duel->pairs.count, buf_text(&changes));
}

static bool is_decided(struct duel *duel, const struct lab *lab)
{
	if (!judgement_is_due(&duel->judgement, duel->pairs.count))
		return false;
	judgement_update(&duel->judgement, &lab->metrics, &duel->pairs);
	return duel->pairs.count >= lab->options->min_pairs &&
	       judgement_is_final(&duel->judgement, &lab->metrics);
}

static int measure(struct duel *duel, struct lab *lab, int64_t start_ns, struct error *error)
{
	int64_t first_ns = clock_monotonic_ns();
	double pair_s;

	do {
		struct pair pair = {};

		show_progress(duel, lab);

		int err = lab_measure_pair(lab, duel->entrants, &pair, error);
		duel->seconds = seconds_since(start_ns);
		if (err) {
			duel->end = DUEL_INTERRUPTED;
			return err == -EINTR && duel->pairs.count ? 0 : err;
		}
		*LIST_ADD(&duel->pairs) = pair;
		if (is_decided(duel, lab))
			return 0;
		pair_s = seconds_since(first_ns) / (double)duel->pairs.count;
	} while ((duel->seconds + pair_s <= lab->options->budget_s ||
		  duel->pairs.count < MAX(duel->least_pairs, lab->options->min_pairs)) &&
		 duel->pairs.count < LIMIT_EXPERIMENT_PAIRS);
	duel->end = DUEL_OUT_OF_TIME;
	return 0;
}

int duel_run(struct duel *duel, struct lab *lab, struct error *error)
{
	const char *function = lab->options->metrics.function;
	int64_t start_ns = clock_monotonic_ns();
	int err = warm_up(duel, lab, start_ns, error) ?: measure(duel, lab, start_ns, error);

	console_erase();
	if (err == -ENOTSUP)
		return error_wrap(error, err, "a function's CPU needs the sampler");
	if (err)
		return err;
	if (function && !lab->has_seen_function)
		return error_set(
			error, -ENODATA,
			"no sample of either side was in %.200s; `stackshift record` shows "
			"the names that there are",
			function);
	judgement_update(&duel->judgement, &lab->metrics, &duel->pairs);
	return 0;
}

static int take_profiles(struct duel *duel, struct lab *lab, struct error *error)
{
	/* A B B A, which a steady drift does not favour. A long command runs once on each side. */
	static const int order[] = { BASELINE, CANDIDATE, CANDIDATE, BASELINE };
	double ignored[LIMIT_EXPERIMENT_METRICS], seconds = lab->options->profile_s;
	double turn_s = MIN(seconds / (2 * SIDES), LONGEST_TURN_S);
	double run_s = MAX(duel->entrants[BASELINE].fastest_s, duel->entrants[CANDIDATE].fastest_s);
	size_t rounds = (size_t)MAX(1, MIN(round(seconds / SIDES / MAX(turn_s, run_s)), INT32_MAX));
	int err = 0;

	for (int side = 0; side < SIDES; side++)
		duel->profiles[side] = profile_new();
	for (size_t turn = 0; !err && turn < SIDES * rounds; turn++) {
		int side = order[turn % ARRAY_SIZE(order)];

		console_progress("sampling %s", duel->entrants[side].name);
		err = lab_sample(lab, &duel->entrants[side], turn_s, ignored, duel->profiles[side],
				 error);
	}
	console_erase();
	if (!err &&
	    !(duel->profiles[BASELINE]->samples.count && duel->profiles[CANDIDATE]->samples.count))
		return error_set(error, -ENODATA, "too little CPU time was used to be sampled");
	return err;
}

int duel_profile(struct duel *duel, struct lab *lab, struct error *error)
{
	struct error *problem = &duel->profile_problem;

	if (!lab->options->wants_profiles)
		return 0;

	int err = console_check(problem) ?: take_profiles(duel, lab, problem);
	if (err)
		drop_profiles(duel);
	/* Only the command's own failure casts doubt on what was measured. */
	if (err != -ENOEXEC && err != -ETIMEDOUT)
		return 0;
	*error = *problem;
	return err;
}
