/* The write-ahead log beside readers and other writers. */
#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "store/records.h"
#include "store/samples.h"
#include "store/sqlite/db.h"
#include "tests/support/sample_store.h"
#include "tests/support/unit.h"

#define MIB ((size_t)1 << 20)
/* Among the locks of SQLite's wal-index. */
#define CHECKPOINT_LOCK 1

static struct store *open_another(void **state)
{
	return sample_store_open(((struct scratch_store *)*state)->folder, (struct store_layout){});
}

static void put(struct store *store, const char *id, size_t bytes)
{
	static unsigned round;
	AUTO_FREE char *body = memset(xcalloc(bytes + 1, 1), 'a' + (int)(round++ % 26), bytes);
	struct record record = { COLLECTION_TUPLES, id, "shop", 1, body };

	assert_int_equal(store_put_records(store, &record, 1, NULL), 0);
}

static uint64_t log_bytes(struct store *store)
{
	struct store_usage usage;

	assert_int_equal(store_usage(store, &usage, NULL), 0);
	return usage.log_bytes;
}

struct relay {
	struct store *readers[2];
	_Atomic bool is_over;
};

/* Each read begins before the last one ends. */
static void *read_in_relay(void *argument)
{
	struct relay *relay = argument;
	int turn = 0;

	for (; !relay->is_over; turn = !turn) {
		usleep(100000);
		store_begin_snapshot(relay->readers[!turn], NULL);
		store_end_snapshot(relay->readers[turn]);
	}
	store_end_snapshot(relay->readers[turn]);
	return NULL;
}

static void readers_that_overlap_do_not_let_it_grow(void **state)
{
	struct store *store = ((struct scratch_store *)*state)->store;
	AUTO(store) struct store *first = open_another(state);
	AUTO(store) struct store *second = open_another(state);
	struct relay relay = { { first, second } };
	uint64_t longest = 0;

	assert_int_equal(store_begin_snapshot(first, NULL), 0);
	pthread_t thread = thread_start("relay", read_in_relay, &relay);
	for (int i = 0; i < 60; i++) {
		put(store, "large", 4 * MIB);
		longest = MAX(longest, log_bytes(store));
	}
	relay.is_over = true;
	pthread_join(thread, NULL);
	assert_in_range(longest, 32 * MIB, 192 * MIB);
}

static void a_long_read_stops_no_write_and_the_room_comes_back(void **state)
{
	struct store *store = ((struct scratch_store *)*state)->store;
	AUTO(store) struct store *reader = open_another(state);

	assert_int_equal(store_begin_snapshot(reader, NULL), 0);
	for (int i = 0; i < 28; i++)
		put(store, "large", 4 * MIB);
	assert_true(log_bytes(store) > 100 * MIB);
	store_end_snapshot(reader);
	put(store, "small", 1);
	put(store, "small", 2);
	assert_in_range(log_bytes(store), 0, 64 * MIB);
}

/* Another handle commits as a checkpoint takes its lock, and again once it has read the header. */
static struct {
	const sqlite3_io_methods *real;
	struct store *other;
	int commits;
} race;

static int lock_after_commit(sqlite3_file *file, int offset, int count, int flags)
{
	if (offset == CHECKPOINT_LOCK && flags & SQLITE_SHM_LOCK && !race.commits) {
		put(race.other, "first", 1);
		race.commits++;
	}
	return race.real->xShmLock(file, offset, count, flags);
}

static int unfetch_after_commit(sqlite3_file *file, sqlite3_int64 offset, void *page)
{
	if (race.commits == 1) {
		put(race.other, "second", 1);
		race.commits++;
	}
	return race.real->xUnfetch(file, offset, page);
}

static int add_id(void *context, const struct record *record)
{
	buf_printf(context, "%s ", record->id);
	return 0;
}

static void a_commit_that_meets_a_checkpoint_is_kept(void **state)
{
	AUTO(store) struct store *store = open_another(state);
	AUTO(store) struct store *reader = open_another(state);
	AUTO_CLEAR(buf) struct buf ids = {};
	sqlite3_file *file;

	sqlite3_file_control(store->sqlite->file, "main", SQLITE_FCNTL_FILE_POINTER, &file);
	race.real = file->pMethods;
	race.other = ((struct scratch_store *)*state)->store;

	sqlite3_io_methods methods = *race.real;
	methods.xShmLock = lock_after_commit;
	methods.xUnfetch = unfetch_after_commit;
	file->pMethods = &methods;
	put(store, "large", 34 * MIB);
	file->pMethods = race.real;
	assert_int_equal(race.commits, 2);

	struct records_query query = { COLLECTION_TUPLES, .to = 2, .without_bodies = true };
	assert_int_equal(store_scan_records(reader, &query, add_id, &ids, NULL), 0);
	assert_string_equal(buf_text(&ids), "first large second ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(readers_that_overlap_do_not_let_it_grow),
		STORE_TEST(a_long_read_stops_no_write_and_the_room_comes_back),
		STORE_TEST(a_commit_that_meets_a_checkpoint_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
