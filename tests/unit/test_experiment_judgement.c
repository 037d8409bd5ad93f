/* Comparisons in simulation, with a planted truth under bursts of load. */
#include "base/rng.h"
#include "detector/experiment/judgement.h"
#include "tests/support/unit.h"

struct world {
	double factor;	   /* of the candidate's time */
	double jitter;	   /* of each run */
	double burst_part; /* of all runs */
	double stall_part; /* of the candidate's runs, which take three times as long */
	size_t most_pairs;
};

struct machine {
	struct rng rng;
	bool is_in_burst;
};

static double normal(struct rng *rng)
{
	return sqrt(-2 * log(1 - rng_uniform(rng))) * cos(2 * M_PI * rng_uniform(rng));
}

/* A burst lasts about ten runs and makes each take up to three times as long. */
static double slowness(struct machine *machine, const struct world *world)
{
	double leave = 0.1, enter = leave * world->burst_part / (1 - world->burst_part);

	machine->is_in_burst ^= rng_uniform(&machine->rng) < (machine->is_in_burst ? leave : enter);
	return exp(world->jitter * normal(&machine->rng)) *
	       (machine->is_in_burst ? 1 + 2 * rng_uniform(&machine->rng) : 1);
}

static struct pair run_pair(struct machine *machine, const struct world *world)
{
	uint64_t first = rng_below(&machine->rng, SIDES);
	struct pair pair = {};

	for (uint64_t turn = 0; turn < SIDES; turn++) {
		uint64_t side = (first + turn) % SIDES;
		double stall = rng_uniform(&machine->rng) < world->stall_part ? 3 : 1;
		double seconds = slowness(machine, world) * (side ? world->factor * stall : 1);

		pair.values[side][METRIC_CPU] = pair.values[side][METRIC_WALL] = seconds;
		pair.values[side][METRIC_MEMORY] = 1e8;
	}
	return pair;
}

/* Stops as a real comparison does. */
static struct judgement compare(const struct world *world, const struct metric_set *metrics,
				uint64_t seed)
{
	struct machine machine = { { seed } };
	struct judgement judgement = {};
	struct pair_list pairs = {};

	while (pairs.count < world->most_pairs && !judgement_is_final(&judgement, metrics)) {
		*LIST_ADD(&pairs) = run_pair(&machine, world);
		if (judgement_is_due(&judgement, pairs.count))
			judgement_update(&judgement, metrics, &pairs);
	}
	judgement_update(&judgement, metrics, &pairs);
	free(pairs.items);
	return judgement;
}

struct tally {
	int outcomes[OUTCOME_REGRESSED + 1], misses;
};

static struct tally repeat(struct world world, const char *limit, int times)
{
	struct metric_options options = { .tolerance = 0.03, .limits = { &limit, limit != NULL } };
	AUTO_CLEAR(metric_set) struct metric_set metrics = {};
	struct tally tally = {};

	assert_int_equal(metric_set_init(&metrics, &options, NULL), 0);
	for (int seed = 0; seed < times; seed++) {
		struct judgement judgement = compare(&world, &metrics, (uint64_t)seed * 7919);
		struct interval interval = judgement.estimates[METRIC_CPU].interval;

		tally.outcomes[judgement.outcome]++;
		tally.misses += world.factor - 1 < interval.low || world.factor - 1 > interval.high;
	}
	return tally;
}

static void test_equal_commands_pass(void **state)
{
	struct tally tally = repeat((struct world){ 1, 0.02, 0.3, 0, 300 }, NULL, 60);

	assert_int_equal(tally.outcomes[OUTCOME_REGRESSED], 0);
	assert_in_range(tally.outcomes[OUTCOME_PASSED], 58, 60);
	assert_in_range(tally.misses, 0, 2);
}

static void test_a_tenth_more_is_caught(void **state)
{
	struct tally tally = repeat((struct world){ 1.1, 0.02, 0.3, 0, 300 }, NULL, 60);

	assert_int_equal(tally.outcomes[OUTCOME_REGRESSED], 60);
	assert_in_range(tally.misses, 0, 2);
}

/* The hardest case: looking after every pair would have a fixed interval err in one of three. */
static void test_watching_does_not_spoil_the_interval(void **state)
{
	enum { SERIES = 100, COUNT = 48 };
	int misses = 0, naive_misses = 0;

	for (uint64_t seed = 0; seed < SERIES; seed++) {
		bool has_missed = false, has_naive_missed = false;
		struct rng rng = { seed };
		double values[COUNT];

		for (size_t n = 1; n <= COUNT; n++) {
			values[n - 1] = 0.03 + 0.05 * normal(&rng);

			struct interval ours = sequence_centre(values, n, 0.05);
			struct interval naive = student_interval(values, n, 0.05);
			has_missed |= ours.low > 0.03 || ours.high < 0.03;
			has_naive_missed |= naive.low > 0.03 || naive.high < 0.03;
		}
		misses += has_missed;
		naive_misses += has_naive_missed;
	}
	assert_in_range(misses, 0, 5);
	assert_in_range(naive_misses, 20, SERIES);
}

static void test_a_few_long_runs_decide_only_what_is_plain(void **state)
{
	assert_in_range(repeat((struct world){ 1.2, 0.005, 0, 0, 4 }, NULL, 200)
				.outcomes[OUTCOME_REGRESSED],
			200, 200);
	assert_in_range(
		repeat((struct world){ 1, 0.02, 0.3, 0, 4 }, NULL, 200).outcomes[OUTCOME_REGRESSED],
		0, 2);
	assert_int_equal(repeat((struct world){ 2, 0.005, 0, 0, 2 }, NULL, 10)
				 .outcomes[OUTCOME_INCONCLUSIVE],
			 10);
}

static void test_a_candidate_that_often_stalls_does_not_pass(void **state)
{
	struct tally tally = repeat((struct world){ 1, 0.005, 0, 0.25, 100 }, NULL, 100);

	/* In 3% of all cases, none of the first twelve runs stalls. */
	assert_in_range(tally.outcomes[OUTCOME_PASSED], 0, 8);
}

static void test_a_limit_is_on_the_median_whatever_the_bursts(void **state)
{
	const struct world world = { 1, 0.02, 0.1, 0, 200 };

	assert_int_equal(repeat(world, "wall=1.2s", 20).outcomes[OUTCOME_PASSED], 20);
	assert_int_equal(repeat(world, "wall=0.9s", 20).outcomes[OUTCOME_REGRESSED], 20);
}

static void test_waiting_loosens_the_tolerance_for_cpu_time_but_load_does_not(void **state)
{
	AUTO_CLEAR(metric_set) struct metric_set metrics = {};
	struct pair pairs[] = { { { { 0.002, 0.05, 1e6 }, { 0.002, 0.05, 1e6 } } },
				{ { { 0.002, 0.09, 1e6 }, { 0.002, 0.09, 1e6 } } },
				{ { { 0.002, 0.003, 1e6 }, { 0.002, 0.09, 1e6 } } } };
	struct judgement judgement = {};

	assert_int_equal(
		metric_set_init(&metrics, &(struct metric_options){ .tolerance = 0.03 }, NULL), 0);
	judgement_update(&judgement, &metrics, &(struct pair_list){ pairs, 2 });
	assert_near(judgement.estimates[METRIC_CPU].tolerance, 0.25, 1e-9);
	judgement_update(&judgement, &metrics, &(struct pair_list){ pairs, 3 });
	assert_near(judgement.estimates[METRIC_CPU].tolerance, 0.03, 1e-9);
}

/* With 4 degrees of freedom, 2.5% lie above 2.776445. */
static void test_students_interval(void **state)
{
	struct interval interval = student_interval((double[]){ 1, 2, 3, 4, 5 }, 5, 0.05);

	assert_near(interval.high, 3 + 2.776445 * sqrt(0.5), 1e-5);
	assert_near(interval.low, 3 - 2.776445 * sqrt(0.5), 1e-5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_equal_commands_pass),
		cmocka_unit_test(test_a_tenth_more_is_caught),
		cmocka_unit_test(test_watching_does_not_spoil_the_interval),
		cmocka_unit_test(test_a_few_long_runs_decide_only_what_is_plain),
		cmocka_unit_test(test_a_candidate_that_often_stalls_does_not_pass),
		cmocka_unit_test(test_a_limit_is_on_the_median_whatever_the_bursts),
		cmocka_unit_test(test_waiting_loosens_the_tolerance_for_cpu_time_but_load_does_not),
		cmocka_unit_test(test_students_interval),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
