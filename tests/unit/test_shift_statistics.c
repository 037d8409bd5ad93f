#include "base/timestamp.h"
#include "detector/shift/bulk.h"
#include "detector/shift/series.h"
#include "detector/shift/stats.h"
#include "detector/shift/step.h"
#include "tests/support/synthetic_fleet.h"
#include "tests/support/unit.h"

#define POINTS 200

static void test_student_tail_against_closed_forms(void **state)
{
	for (int i = -40; i < 400; i++) {
		double t = i * fabs(i / 16.0);

		assert_near(student_tail(t, 1) / (atan2(1, t) / M_PI), 1, 1e-8);
		assert_near(student_tail(t, 2) * (2 + t * t + t * sqrt(2 + t * t)), 1, 1e-6);
	}
	assert_near(student_tail(6, 1e7) / (erfc(6 / M_SQRT2) / 2), 1, 1e-3);
	assert_near(student_tail(INFINITY, 5), 0, 0);
}

static int compare_doubles(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static void test_quantile_equals_sorting(void **state)
{
	struct rng rng = { 1 };

	for (int round = 0; round < 2000; round++) {
		size_t count = 1 + rng_below(&rng, 30);
		double values[30], sorted[30], fraction = rng_uniform(&rng);
		double place = fraction * (double)(count - 1);

		for (size_t i = 0; i < count; i++)
			values[i] = sorted[i] = (double)rng_below(&rng, 10);
		mem_sort(sorted, count, sizeof(*sorted), compare_doubles);
		double low = sorted[(size_t)place], high = sorted[(size_t)ceil(place)];
		assert_near(quantile(values, count, fraction),
			    low + (place - floor(place)) * (high - low), 1e-9);
	}
}

static struct step_estimate estimate_step(struct rng *rng, double memory, double size)
{
	struct step_prior prior = step_prior_default();
	struct step_point points[POINTS];
	struct step_fit fit;
	double wander = synthetic_normal(rng);

	for (int i = 0; i < POINTS; i++) {
		double x = i >= POINTS / 2;

		wander = memory * wander + sqrt(1 - memory * memory) * synthetic_normal(rng);
		points[i] = (struct step_point){
			i, 50 + wander + 0.3 * synthetic_normal(rng) + size * x, 1, x
		};
	}
	assert_true(step_fit(points, POINTS, &fit));
	return step_estimate(&fit, &prior, &(struct step_noise){});
}

/* A test that assumed white noise would cover about 30% of the time at a memory of 0.95. */
static void test_intervals_cover_whatever_the_memory(void **state)
{
	static const double memories[] = { 0, 0.5, 0.8, 0.95, 0.995 };
	struct rng rng = { 2 };

	for (size_t m = 0; m < ARRAY_SIZE(memories); m++) {
		int covered = 0, false_alarms = 0, hits = 0;

		for (int round = 0; round < 200; round++) {
			struct step_estimate none = estimate_step(&rng, memories[m], 0);

			covered += fabs(none.size) < Z_95 * none.deviation;
			false_alarms += none.doubt < 1e-4;
			hits += estimate_step(&rng, memories[m], 4).doubt < 1e-4;
		}
		assert_in_range(covered, 178, 199);
		assert_in_range(false_alarms, 0, 1);
		assert_in_range(hits, 190, 200);
	}
}

static void test_the_bulk_ignores_what_moved(void **state)
{
	struct bulk_function functions[60];
	struct rng rng = { 3 };

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		double before = i ? 2000 + 500 * (double)i : 500000;

		functions[i] = (struct bulk_function){
			before, before, (double)synthetic_poisson(&rng, before * (i ? 1.25 : 0.4))
		};
	}

	struct bulk bulk = bulk_find(functions, ARRAY_SIZE(functions));
	assert_near(bulk.scales[0], 1.25, 0.005);
	assert_false(bulk_has(&bulk, 0, &functions[0]));
	assert_int_equal(bulk.count, 2);
	assert_near(bulk.scales[1], 0.4, 0.005);
	assert_near(bulk_find(functions, 0).scales[0], 1, 0);
}

static size_t shifts_of(struct rng *rng, size_t count, double unit, double step,
			struct series_shift **out)
{
	AUTO_FREE struct series_point *series = xcalloc(count, sizeof(*series));

	for (size_t i = 0; i < count; i++)
		series[i] = (struct series_point){ (double)i * HOUR_S,
						   unit * (20 + synthetic_normal(rng) +
							   (2 * i >= count ? step : 0)) };
	return series_shifts(series, count, out);
}

static void test_series_at_any_scale(void **state)
{
	static const double units[] = { 1e-300, 1e-9, 1, -1, 1e12, 1e306 };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		AUTO_FREE struct series_shift *shifts = NULL;

		assert_int_equal(shifts_of(&(struct rng){ 4 }, POINTS, units[i], 8, &shifts), 1);
		assert_int_equal(shifts->index, POINTS / 2);
		assert_near(shifts->before / units[i], 20, 0.4);
		assert_near(shifts->after / units[i], 28, 0.4);
		assert_false(shifts->is_transient);
	}
}

static void test_series_of_noise_are_quiet_at_any_length(void **state)
{
	struct rng rng = { 5 };
	size_t alarms = 0;

	for (size_t count = 0; count < 300; count++) {
		AUTO_FREE struct series_shift *shifts = NULL;

		alarms += shifts_of(&rng, count, 1, 0, &shifts) > 0;
	}
	assert_in_range(alarms, 0, 12);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_student_tail_against_closed_forms),
		cmocka_unit_test(test_quantile_equals_sorting),
		cmocka_unit_test(test_intervals_cover_whatever_the_memory),
		cmocka_unit_test(test_the_bulk_ignores_what_moved),
		cmocka_unit_test(test_series_at_any_scale),
		cmocka_unit_test(test_series_of_noise_are_quiet_at_any_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
