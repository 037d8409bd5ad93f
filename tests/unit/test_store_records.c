/* Records and claims: what the detector relies on. */
#include <unistd.h>

#include "base/thread.h"
#include "store/records.h"
#include "tests/support/sample_store.h"
#include "tests/support/unit.h"

static const struct record records[] = {
	{ COLLECTION_FINDINGS, "b1", "shop", 20, "B" },
	{ COLLECTION_FINDINGS, "a2", "shop", 20, "A" },
	{ COLLECTION_FINDINGS, "c%", "db", 20, "C" },
	{ COLLECTION_FINDINGS, "a\xc3\xa9", "db", 30, "D" },
	{ COLLECTION_FINDINGS, "z", "shop", 10, "E" },
	{ COLLECTION_TUPLES, "a2", "shop", 20, "T" },
};

static int add_body(void *context, const struct record *record)
{
	buf_add_text(context, record->body ? record->body : "-");
	return 0;
}

static void assert_scan(struct store *store, struct records_query query, const char *bodies)
{
	AUTO_CLEAR(buf) struct buf seen = {};

	query.collection = COLLECTION_FINDINGS;
	query.to = query.to ? query.to : INT64_MAX;
	assert_int_equal(store_scan_records(store, &query, add_body, &seen, NULL), 0);
	assert_string_equal(buf_text(&seen), bodies);
}

static int scan_again_and_stop(void *context, const struct record *record)
{
	assert_scan(context, (struct records_query){}, "ECABD");
	assert_string_equal(record->body, "E");
	return 7;
}

static void records_are_filtered_ordered_replaced_and_removed(void **state)
{
	struct store *store = ((struct scratch_store *)*state)->store;
	const struct record changes[] = { { COLLECTION_FINDINGS, "z", "shop", 40, "F" },
					  { COLLECTION_FINDINGS, "a2", "shop" } };

	assert_int_equal(store_put_records(store, records, ARRAY_SIZE(records), NULL), 0);
	assert_scan(store, (struct records_query){ .service = "shop" }, "EAB");
	assert_scan(store, (struct records_query){ .id_prefix = "a" }, "AD");
	assert_scan(store, (struct records_query){ .id_prefix = "a", .service = "db" }, "D");
	assert_scan(store, (struct records_query){ .id_prefix = "%" }, "");
	assert_scan(store, (struct records_query){ .from = 20, .to = 30 }, "CAB");
	assert_scan(store, (struct records_query){ .without_bodies = true }, "-----");
	assert_int_equal(
		store_scan_records(store, &(struct records_query){ COLLECTION_FINDINGS, .to = 99 },
				   scan_again_and_stop, store, NULL),
		7);
	assert_int_equal(store_put_records(store, changes, ARRAY_SIZE(changes), NULL), 0);
	assert_scan(store, (struct records_query){}, "CBDF");
}

static void the_earliest_of_all_times_is_a_time(void **state)
{
	struct store *store = ((struct scratch_store *)*state)->store;
	struct record record = { COLLECTION_FINDINGS, "a", "shop", INT64_MIN, "A" };

	assert_int_equal(store_put_records(store, &record, 1, NULL), 0);
	assert_scan(store, (struct records_query){ .from = INT64_MIN, .to = INT64_MIN + 1 }, "A");
	assert_scan(store, (struct records_query){ .from = INT64_MIN + 1 }, "");
}

static uint64_t revision_of(struct store *store, enum collection collection)
{
	uint64_t revision;

	assert_int_equal(store_records_revision(store, collection, &revision, NULL), 0);
	return revision;
}

static void open_records_and_changes_can_be_told_apart(void **state)
{
	struct store *store = ((struct scratch_store *)*state)->store;
	struct record open = { COLLECTION_FINDINGS, "z", "shop", 10, "O", .is_open = true };

	assert_int_equal(store_put_records(store, records, ARRAY_SIZE(records), NULL), 0);

	uint64_t findings = revision_of(store, COLLECTION_FINDINGS);
	uint64_t tuples = revision_of(store, COLLECTION_TUPLES);
	assert_int_equal(store_put_records(store, &open, 1, NULL), 0);
	assert_int_not_equal(revision_of(store, COLLECTION_FINDINGS), findings);
	assert_int_equal(revision_of(store, COLLECTION_TUPLES), tuples);
	assert_scan(store, (struct records_query){ .only_open = true }, "O");
	assert_scan(store, (struct records_query){ .only_open = true, .service = "db" }, "");
	open.is_open = false;
	assert_int_equal(store_put_records(store, &open, 1, NULL), 0);
	assert_scan(store, (struct records_query){ .only_open = true }, "");
}

struct contest {
	const char *folder;
	_Atomic int inside, overlaps, failures;
};

static void *claim_often(void *argument)
{
	struct contest *contest = argument;
	AUTO(store)
	struct store *store = sample_store_open(contest->folder, (struct store_layout){});

	for (int round = 0; round < (sample_store_is_remote() ? 3 : 20); round++) {
		contest->failures += store_claim(store, "../shop", NULL) != 0;
		contest->overlaps += contest->inside++;
		usleep(200);
		contest->inside--;
		store_unclaim(store, "../shop");
	}
	return NULL;
}

static void many_can_create_a_store_at_once_and_one_can_claim_a_service(void **state)
{
	char *folder = scratch_folder_new();
	struct contest contest = { folder };
	pthread_t threads[6];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = thread_start("claim", claim_often, &contest);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(contest.overlaps + contest.failures, 0);
	scratch_folder_remove(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(records_are_filtered_ordered_replaced_and_removed),
		STORE_TEST(the_earliest_of_all_times_is_a_time),
		STORE_TEST(open_records_and_changes_can_be_told_apart),
		cmocka_unit_test(many_can_create_a_store_at_once_and_one_can_claim_a_service),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
