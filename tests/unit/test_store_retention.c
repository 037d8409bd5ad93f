#include "base/timestamp.h"
#include "collector/query.h"
#include "collector/retention.h"
#include "store/records.h"
#include "store/samples.h"
#include "store/symbols.h"
#include "tests/support/sample_store.h"
#include "tests/support/synthetic_fleet.h"
#include "tests/support/unit.h"

#define BEGIN INT64_C(1767571200)
#define DAY(number) (BEGIN + (number)*DAY_S)
#define DAYS 12

static void fill(struct store *store, size_t service, int64_t from, int64_t to)
{
	struct synthetic_fleet fleet = { 1,  300,	 2,	from,
					 to, 4 * HOUR_S, 20000, .first_service = service };

	assert_int_equal(synthetic_fleet_fill(store, &fleet, NULL), 0);
}

static void apply(struct store *store, struct retention_options options, int64_t now)
{
	assert_int_equal(retention_apply(store, &options, now, NULL, NULL), 0);
	sample_store_check(store);
}

static void add_cpu(void *context, const struct cell *cells, size_t count)
{
	for (size_t i = 0; i < count; i++)
		*(uint64_t *)context += cells[i].cpu_ns;
}

static uint64_t cpu_ns(struct store *store, enum sums_resolution resolution, int64_t from,
		       int64_t to)
{
	struct sums_query query = { resolution, .from = from, .to = to };
	uint64_t total = 0;

	assert_int_equal(store_scan_sums(store, &query,
					 &(struct sums_visitor){ add_cpu, NULL, &total }, NULL),
			 0);
	return total;
}

static uint64_t stacks_ns(struct store *store, int64_t from, int64_t to)
{
	AUTO(calltree) struct calltree *tree = calltree_new();

	assert_int_equal(store_read_stacks(store, &(struct stacks_query){ .from = from, .to = to },
					   tree, NULL),
			 0);
	AUTO_FREE uint64_t *totals = calltree_totals(tree);
	return totals[CALLTREE_ROOT];
}

static struct measures second_costliest(struct store *store)
{
	AUTO_CLEAR(top) struct top top = {};

	assert_int_equal(query_top(store, &(struct selection){ .to = INT64_MAX }, TOP_BY_INCLUSIVE,
				   2, &top, NULL),
			 0);
	return top.measures[1];
}

static void old_detail_gives_way_to_roll_ups_with_the_same_sums(void **state)
{
	struct store *store = ((struct scratch_store *)*state)->store;

	fill(store, 0, DAY(0), DAY(DAYS));
	uint64_t all = cpu_ns(store, SUMS_BY_STEP, 0, INT64_MAX);
	uint64_t recent = cpu_ns(store, SUMS_BY_STEP, DAY(9), INT64_MAX);
	uint64_t second_day = cpu_ns(store, SUMS_BY_STEP, DAY(1), DAY(2));
	struct store_inventory before = sample_store_check(store);
	struct measures measures = second_costliest(store);

	apply(store, (struct retention_options){ .keep_detail_s = 3 * DAY_S }, DAY(DAYS) + 1);
	assert_int_equal(cpu_ns(store, SUMS_BY_STEP, 0, INT64_MAX), all);
	assert_int_equal(cpu_ns(store, SUMS_BY_GRAIN, 0, INT64_MAX), all);
	assert_int_equal(cpu_ns(store, SUMS_BY_HOST, 0, INT64_MAX), recent);
	assert_int_equal(stacks_ns(store, 0, INT64_MAX), all);
	assert_int_equal(stacks_ns(store, DAY(1) + 9 * HOUR_S, DAY(1) + 10 * HOUR_S), second_day);
	assert_near(second_costliest(store).share, measures.share, 1e-12);
	assert_near(second_costliest(store).cores, measures.cores, 1e-12);

	struct store_inventory after = sample_store_check(store);
	assert_true(after.bytes.step_sums < before.bytes.step_sums / 3);
	assert_true(after.bytes.stacks < before.bytes.stacks / 2);

	/* A resend is still recognised, and a late window still counts. */
	fill(store, 0, DAY(1), DAY(2));
	assert_int_equal(cpu_ns(store, SUMS_BY_STEP, 0, INT64_MAX), all);
	fill(store, 1, DAY(1), DAY(2));
	all = sample_store_check(store).samples * SAMPLE_NS;
	for (int round = 0; round < 2; round++) {
		assert_int_equal(cpu_ns(store, SUMS_BY_STEP, 0, INT64_MAX), all);
		assert_int_equal(stacks_ns(store, 0, INT64_MAX), all);
		apply(store, (struct retention_options){ .keep_detail_s = 3 * DAY_S }, DAY(DAYS));
	}
}

static int count_record(void *context, const struct record *record)
{
	++*(int *)context;
	return 0;
}

static void old_samples_go_with_their_names_but_releases_and_records_stay(void **state)
{
	struct store *store = ((struct scratch_store *)*state)->store;
	struct record finding = { COLLECTION_FINDINGS, "f", "service-1", DAY(0), "{}" };
	AUTO_CLEAR(release_list) struct release_list releases = {};
	AUTO_CLEAR(host_list) struct host_list hosts = {};
	int records = 0;

	fill(store, 0, DAY(0), DAY(DAYS));
	fill(store, 1, DAY(0), DAY(2));
	assert_int_equal(store_put_records(store, &finding, 1, NULL), 0);
	uint64_t kept = cpu_ns(store, SUMS_BY_GRAIN, DAY(7), INT64_MAX);

	apply(store, (struct retention_options){ .keep_s = 5 * DAY_S - 1 }, DAY(DAYS));
	assert_int_equal(cpu_ns(store, SUMS_BY_STEP, 0, INT64_MAX), kept);
	assert_int_equal(stacks_ns(store, 0, INT64_MAX), kept);
	assert_int_equal(sample_store_check(store).functions, 300);
	assert_int_equal(store_list_hosts(store, 0, &hosts, NULL), 0);
	assert_int_equal(hosts.count, 2);
	assert_int_equal(store_list_releases(store, "service-1", &releases, NULL), 0);
	assert_int_equal(releases.items[0].first_seen, DAY(0));
	store_scan_records(store, &(struct records_query){ COLLECTION_FINDINGS, .to = INT64_MAX },
			   count_record, &records, NULL);
	assert_int_equal(records, 1);
}

static void a_clock_that_jumps_ahead_deletes_nothing(void **state)
{
	struct store *store = ((struct scratch_store *)*state)->store;
	struct retention_options options;

	settings_defaults(retention_settings, &options);
	fill(store, 0, DAY(0), DAY(2));
	uint64_t recent = cpu_ns(store, SUMS_BY_HOST, 0, INT64_MAX);
	apply(store, options, DAY(10000));
	assert_int_equal(cpu_ns(store, SUMS_BY_HOST, 0, INT64_MAX), recent);

	/* Nor does it keep older profiles from being analysed in full. */
	fill(store, 0, DAY(-100), DAY(-99));
	assert_true(cpu_ns(store, SUMS_BY_HOST, 0, DAY(0)) > 0);
}

static void a_size_limit_takes_the_oldest_first_and_never_the_last_day(void **state)
{
	struct store *store = ((struct scratch_store *)*state)->store;
	struct store_usage full, usage;

	fill(store, 0, DAY(0), DAY(DAYS));
	uint64_t all = cpu_ns(store, SUMS_BY_STEP, 0, INT64_MAX);
	uint64_t last_day = cpu_ns(store, SUMS_BY_STEP, DAY(DAYS - 1), INT64_MAX);
	assert_int_equal(store_usage(store, &full, NULL), 0);

	for (int percent = 95; percent >= 45; percent -= 50) {
		uint64_t limit = full.used_bytes * (uint64_t)percent / 100;

		apply(store, (struct retention_options){ .max_bytes = limit }, DAY(DAYS));
		assert_int_equal(store_usage(store, &usage, NULL), 0);
		assert_in_range(usage.used_bytes, limit - full.used_bytes / 8, limit);
		/* Old detail is enough for a small cut. */
		assert_int_equal(cpu_ns(store, SUMS_BY_STEP, 0, INT64_MAX) == all, percent == 95);
	}
	apply(store, (struct retention_options){ .max_bytes = 1 }, DAY(DAYS));
	assert_int_equal(cpu_ns(store, SUMS_BY_GRAIN, 0, INT64_MAX), last_day);
	assert_int_equal(cpu_ns(store, SUMS_BY_HOST, 0, INT64_MAX), last_day);
}

static void symbols_stay_for_as_long_as_their_build_runs(void **state)
{
	struct store *store = ((struct scratch_store *)*state)->store;
	const char *builds[] = { "aaaa", "bbbb" };
	int64_t later = DAY(40000);
	struct window window = {
		.host = "web", .start = later, .end = later + 60, .build_ids = { builds, 1 }
	};
	uint32_t quality;

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++)
		assert_int_equal(store_put_symbols(store, builds[i], 3, "table", 5, NULL, NULL), 0);
	assert_int_equal(store_append(store, &window, 1, &(struct function_list){}, NULL), 0);
	fill(store, 0, later, later + 1);
	apply(store, (struct retention_options){ .keep_s = WEEK_S }, later);
	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		assert_int_equal(store_get_symbols(store, builds[i], &quality, NULL, NULL), 0);
		assert_int_equal(quality, i ? 0 : 3);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(old_detail_gives_way_to_roll_ups_with_the_same_sums),
		STORE_TEST(old_samples_go_with_their_names_but_releases_and_records_stay),
		STORE_TEST(a_clock_that_jumps_ahead_deletes_nothing),
		STORE_TEST(a_size_limit_takes_the_oldest_first_and_never_the_last_day),
		STORE_TEST(symbols_stay_for_as_long_as_their_build_runs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
