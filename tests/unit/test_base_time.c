#include <string.h>
#include <time.h>

#include "base/mem.h"
#include "base/rng.h"
#include "base/timestamp.h"
#include "tests/support/mutate.h"
#include "tests/support/unit.h"

#define NOW INT64_C(1800000000)
#define MORNING INT64_C(1769333400)	/* 2026-01-25T09:30:00Z */
#define LAST_TIME INT64_C(253402300799) /* 9999-12-31T23:59:59Z */

static int64_t time_of(const char *text, enum date_order order)
{
	struct error error;
	int64_t time = 0;

	if (timestamp_parse(text, NOW, order, &time, &error))
		fail_msg("%s", error.text);
	return time;
}

static void one_moment_has_many_spellings(void **state)
{
	static const char *const spellings[] = {
		"2026-01-25T09:30:00Z",
		"2026-01-25t09:30:00z",
		"2026-01-25 09:30",
		"2026-01-25T09:30:00.987654321Z",
		"2026-01-25T15:00:00+05:30",
		"2026-01-24 23:30:00 -1000",
		"2026-01-25 09:30:00 +0000 UTC",
		"2026/01/25 09:30:00",
		"25.01.2026 09:30",
		"25/01/2026 09:30",
		"1/25/26 9:30 AM",
		"25 Jan 2026 09:30",
		"January 25, 2026 09:30",
		"Sun, 25 Jan 2026 09:30:00 GMT",
		"20260125T093000Z",
		"1769333400",
		"1769333400.5",
		"1769333400123",
		"1769333400123456",
		"1769333400999999999",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (time_of(spellings[i], DATE_ORDER_UNKNOWN) != MORNING)
			fail_msg("%s is misread", spellings[i]);
}

static void the_machine_s_zone_plays_no_part(void **state)
{
	char text[TIMESTAMP_TEXT_SIZE];

	setenv("TZ", "XYZ-11", 1);
	tzset();
	assert_int_equal(time_of("2026-01-25 09:30", DATE_ORDER_UNKNOWN), MORNING);
	assert_string_equal(timestamp_format(MORNING, text), "2026-01-25T09:30:00Z");
}

static void ages_count_back_from_now(void **state)
{
	assert_int_equal(time_of("now", DATE_ORDER_UNKNOWN), NOW);
	assert_int_equal(time_of("2h", DATE_ORDER_UNKNOWN), NOW - 7200);
	assert_int_equal(time_of("-1h30m", DATE_ORDER_UNKNOWN), NOW - 5400);
	assert_int_equal(time_of("1w ago", DATE_ORDER_UNKNOWN), NOW - WEEK_S);
}

static void day_and_month_are_never_guessed(void **state)
{
	struct error error;
	int64_t time;

	assert_int_equal(timestamp_parse("03/04/2026", NOW, DATE_ORDER_UNKNOWN, &time, &error),
			 -EINVAL);
	assert_non_null(strstr(error.text, "day or the month"));
	assert_int_equal(time_of("03/04/2026", DATE_ORDER_DAY_FIRST), time_of("2026-04-03", 0));
	assert_int_equal(time_of("03/04/2026", DATE_ORDER_MONTH_FIRST), time_of("2026-03-04", 0));
	assert_int_equal(time_of("04/04/2026", DATE_ORDER_UNKNOWN), time_of("2026-04-04", 0));
}

static void what_is_no_time_is_refused(void **state)
{
	static const char *const bad[] = {
		"",
		"soon",
		"2026-02-30",
		"2026-13-01",
		"2026-01-25T25:00:00Z",
		"2026-01-25 09:30 CET",
		"1969-12-31",
		"-5",
		"0x10",
		"1e30",
		"9999w",
		"13/13/2026",
		"0-0--25555555555555555555",
		"13/-4294967295/2026",
		"2026-01-25T09:30:00Zx",
	};
	int64_t time = 7;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		if (timestamp_parse(bad[i], NOW, DATE_ORDER_UNKNOWN, &time, NULL) != -EINVAL)
			fail_msg("'%s' is taken for a time", bad[i]);
	assert_int_equal(time, 7);
}

static void every_written_time_reads_back(void **state)
{
	struct rng rng = { 1 };
	char text[TIMESTAMP_TEXT_SIZE];

	for (int i = 0; i < 20000; i++) {
		int64_t time = (int64_t)rng_below(&rng, LAST_TIME + 1);

		assert_int_equal(time_of(timestamp_format(time, text), DATE_ORDER_UNKNOWN), time);
	}
}

static void damaged_times_are_refused_or_in_range(void **state)
{
	static const char *const seeds[] = { "2026-01-25T15:00:00.5+05:30", "1/25/26 9:30 AM",
					     "Sun, 25 Jan 2026 09:30:00 GMT", "1h30m ago",
					     "1769333400.5" };
	struct rng rng = { 2 };

	for (size_t i = 0, size; i < 50000; i++) {
		const char *seed = seeds[i % ARRAY_SIZE(seeds)];
		AUTO_FREE uint8_t *bytes = mutate_copy(seed, strlen(seed), &rng, &size);
		AUTO_FREE char *text = xstrndup((char *)bytes, size);
		int64_t time;

		if (!timestamp_parse(text, NOW, DATE_ORDER_DAY_FIRST, &time, NULL))
			assert_in_range(time, 0, LAST_TIME);
	}
}

static void durations(void **state)
{
	static const struct {
		const char *text;
		double seconds;
	} good[] = { { "90", 90 },	{ "1.5s", 1.5 },   { "250ms", 0.25 }, { "15min", 900 },
		     { "1h30m", 5400 }, { "2w", 1209600 }, { "0", 0 } };
	static const char *const bad[] = { "", "s", "1h30", "-1s", "1y", "1e3", "1.2.3s", "1 s" };
	char text[TIMESTAMP_TEXT_SIZE];
	double seconds;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_int_equal(duration_parse(good[i].text, &seconds), 0);
		assert_near(seconds, good[i].seconds, 1e-9);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(duration_parse(bad[i], &seconds), -EINVAL);
	assert_string_equal(duration_format(5430, text), "1h30m");
	assert_string_equal(duration_format(2 * DAY_S, text), "2d");
	assert_string_equal(duration_format(0, text), "0s");
}

static void a_step_starts_at_or_before_its_times(void **state)
{
	assert_int_equal(timestamp_floor(119, 60), 60);
	assert_int_equal(timestamp_floor(120, 60), 120);
	assert_int_equal(timestamp_floor(-1, 60), -60);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_moment_has_many_spellings),
		cmocka_unit_test(the_machine_s_zone_plays_no_part),
		cmocka_unit_test(ages_count_back_from_now),
		cmocka_unit_test(day_and_month_are_never_guessed),
		cmocka_unit_test(what_is_no_time_is_refused),
		cmocka_unit_test(every_written_time_reads_back),
		cmocka_unit_test(damaged_times_are_refused_or_in_range),
		cmocka_unit_test(durations),
		cmocka_unit_test(a_step_starts_at_or_before_its_times),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
