#include "base/timestamp.h"
#include "detector/progress.h"
#include "tests/support/sample_store.h"
#include "tests/support/synthetic_fleet.h"
#include "tests/support/unit.h"

#define BEGIN INT64_C(1767571200)

static int count_record(void *context, const struct record *record)
{
	++*(int *)context;
	return 0;
}

static int progress_records(struct store *store)
{
	struct records_query query = { COLLECTION_PROGRESS, .from = INT64_MIN, .to = INT64_MAX };
	int count = 0;

	assert_int_equal(store_scan_records(store, &query, count_record, &count, NULL), 0);
	return count;
}

static void a_stopped_pass_leaves_its_work_to_the_next(void **state)
{
	struct store *store = ((struct scratch_store *)*state)->store;
	struct synthetic_fleet fleet = { 2, 50, 2, BEGIN, BEGIN + 4 * HOUR_S, 900, 20000 };
	struct detector_options options = {};
	_Atomic bool stop = true;

	settings_defaults(detector_settings, &options);
	assert_int_equal(synthetic_fleet_fill(store, &fleet, NULL), 0);
	assert_int_equal(detector_pass(store, &options, &stop, NULL), -ECANCELED);
	assert_int_equal(progress_records(store), 0);
	stop = false;
	assert_int_equal(detector_pass(store, &options, &stop, NULL), 0);
	assert_int_equal(progress_records(store), fleet.services);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(a_stopped_pass_leaves_its_work_to_the_next),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
