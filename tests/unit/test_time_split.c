#include "base/rng.h"
#include "detector/dataset/time_split.h"
#include "tests/support/unit.h"

static uint64_t rows_before(const struct time_counts *counts, int64_t time)
{
	uint64_t rows = 0;

	LIST_EACH(item, counts)
		rows += item->time < time ? item->rows : 0;
	return rows;
}

static void test_a_fraction_is_met_as_nearly_as_releases_allow(void **state)
{
	struct rng rng = { 1 };

	for (int round = 0; round < 500; round++) {
		struct split_request request = { .fraction = rng_uniform(&rng) };
		struct time_counts counts = {};

		for (int64_t time = 2 + (int64_t)rng_below(&rng, 12), last = 2 * time; time < last;
		     time++)
			for (uint64_t left = 1 << rng_below(&rng, 8); left; left--)
				time_counts_add(&counts, time);

		uint64_t all = rows_before(&counts, INT64_MAX);
		uint64_t train = rows_before(&counts, split_time(&request, &counts));
		double wanted = request.fraction * (double)all;

		assert_true(train > 0 && train < all);
		for (size_t i = 1; i < counts.count; i++)
			assert_true(
				fabs((double)train - wanted) <=
				fabs((double)rows_before(&counts, counts.items[i].time) - wanted));
		assert_int_equal(
			rows_before(&counts, split_time(&(struct split_request){}, &counts)), 0);
		assert_int_equal(split_time(&(struct split_request){ .fraction = 1 }, &counts),
				 INT64_MAX);
		free(counts.items);
	}
}

static void test_one_release_is_all_for_training(void **state)
{
	const struct split_request request = { .fraction = 0.2 };

	assert_int_equal(split_time(&request, &(struct time_counts){}), INT64_MAX);
	assert_int_equal(split_time(&request,
				    &(struct time_counts){ &(struct time_count){ 9, 5 }, 1 }),
			 INT64_MAX);
}

static void test_fractions_and_times_are_told_apart(void **state)
{
	static const char *const slips[] = { "80", "1.5", "2026", "120%", "-0.2", "soon", "" };
	struct split_request request;

	assert_int_equal(parse_split("75%", &request, NULL), 0);
	assert_true(!request.is_time && request.fraction == 0.75);
	assert_int_equal(parse_split("1", &request, NULL), 0);
	assert_true(!request.is_time && request.fraction == 1);
	assert_int_equal(parse_split("2026-01-01", &request, NULL), 0);
	assert_true(request.is_time && request.time == 1767225600);
	assert_int_equal(parse_split("1767225601", &request, NULL), 0);
	assert_true(request.is_time && request.time == 1767225601);
	for (size_t i = 0; i < ARRAY_SIZE(slips); i++)
		assert_int_equal(parse_split(slips[i], &request, NULL), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_fraction_is_met_as_nearly_as_releases_allow),
		cmocka_unit_test(test_one_release_is_all_for_training),
		cmocka_unit_test(test_fractions_and_times_are_told_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
