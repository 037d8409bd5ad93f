#include "base/rng.h"
#include "detector/predict/metrics.h"
#include "detector/predict/model.h"
#include "tests/support/unit.h"

#define RELEASES 60
#define ROWS_PER_RELEASE 4
#define ROWS (RELEASES * ROWS_PER_RELEASE)

static void test_the_metrics_of_a_small_table_with_ties(void **state)
{
	struct example rows[] = { { .release = 0, .is_regression = true },
				  { .release = 0 },
				  { .release = 1, .is_regression = true },
				  { .release = 1 },
				  { .release = 2, .is_regression = true },
				  { .release = 3 },
				  { .release = 3 } };
	const float scores[] = { 0.9f, 0.6f, 0.6f, 0.4f, 0.2f, 0.2f, 0.1f };
	AUTO_CLEAR(lineup)
	struct lineup lineup = lineup_new(&(struct part){ rows, ARRAY_SIZE(rows), .releases = 4 },
					  scores);
	const double expected[METRIC_COUNT] = {
		(4 + 3.5 + 1.5) / 12,
		(1 + 2 / 3.0 + 3 / 6.0) / 3,
		2 / 3.0,
		2 / 3.0,
		2 / 3.0,
		2,
		1,
		1,
		3,
		4 / 7.0,
		2 / 4.0,
	};
	struct metrics metrics = metrics_measure(&lineup, 0.6f, NULL);

	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		assert_near(metrics.of[metric], expected[metric], 1e-12);
	assert_near(lineup_best_threshold(&lineup), 0.5, 1e-6);
}

static double normal(struct rng *rng)
{
	return sqrt(-2 * log(1 - rng_uniform(rng))) * cos(2 * M_PI * rng_uniform(rng));
}

/* A release's rows share their label and most of their score, whose variance is 1 in all. */
static struct estimate *simulate(uint64_t seed, double separation)
{
	struct example rows[ROWS];
	float scores[ROWS];
	struct rng rng = { seed };

	for (uint32_t release = 0, row = 0; release < RELEASES; release++) {
		bool is_regression = release % 3 == 0;
		double shared = separation * is_regression + 0.8 * normal(&rng);

		for (; row < (release + 1) * ROWS_PER_RELEASE; row++) {
			rows[row] = (struct example){ .release = release,
						      .is_regression = is_regression };
			scores[row] = (float)(shared + 0.6 * normal(&rng));
		}
	}

	AUTO_CLEAR(lineup)
	struct lineup lineup = lineup_new(&(struct part){ rows, ROWS, .releases = RELEASES },
					  scores);
	return estimate_new(&lineup, -10, 1, 1);
}

static void test_intervals_cover_the_truth_although_rows_come_in_releases(void **state)
{
	double truth = erfc(-1.5 / 2) / 2;
	int covered = 0, found = 0, false_claims = 0;

	for (uint64_t seed = 0; seed < 100; seed++) {
		AUTO_FREE struct estimate *real = simulate(seed, 1.5);
		AUTO_FREE struct estimate *none = simulate(seed + 1000, 0);
		struct range range = estimate_range(real, METRIC_ROC_AUC);

		covered += range.low <= truth && truth <= range.high;
		found += estimate_lead(real, none).is_clear;
		false_claims += estimate_lead(none, NULL).is_clear;
		assert_false(estimate_lead(real, real).is_clear);
	}
	assert_in_range(covered, 88, 99);
	assert_in_range(found, 90, 100);
	assert_in_range(false_claims, 0, 3);
}

static void test_missing_no_regression_does_not_prove_that_none_will_be_missed(void **state)
{
	AUTO_FREE struct estimate *estimate = simulate(1, 1);

	assert_near(estimate->value.of[METRIC_RECALL], 1, 0);
	assert_near(estimate_range(estimate, METRIC_RECALL).low, 80 / (80 + 3.8415), 1e-4);
}

static int compare_floats(const void *a, const void *b)
{
	return COMPARE(*(const float *)a, *(const float *)b);
}

static void test_a_filters_threshold_keeps_its_recall_on_average(void **state)
{
	float known[39];
	struct model model = { .threshold = 1, .regression_scores = { known, ARRAY_SIZE(known) } };
	struct rng rng = { 1 };
	double missed = 0;

	for (int round = 0; round < 2000; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(known); i++)
			known[i] = (float)rng_uniform(&rng);
		mem_sort(known, ARRAY_SIZE(known), sizeof(*known), compare_floats);
		missed += model_threshold_for_recall(&model, 0.9) / 2000;
		assert_true(model_threshold_for_recall(&model, 1) == known[0]);
	}
	assert_near(missed, 0.1, 0.005);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_metrics_of_a_small_table_with_ties),
		cmocka_unit_test(test_intervals_cover_the_truth_although_rows_come_in_releases),
		cmocka_unit_test(
			test_missing_no_regression_does_not_prove_that_none_will_be_missed),
		cmocka_unit_test(test_a_filters_threshold_keeps_its_recall_on_average),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
