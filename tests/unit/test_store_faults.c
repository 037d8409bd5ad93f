/* Fails the first write or sync of a fixed run, then the second, and so on until none is left. */
#include <sqlite3.h>

#include "base/timestamp.h"
#include "collector/compact.h"
#include "collector/ingest.h"
#include "collector/retention.h"
#include "tests/support/sample_store.h"
#include "tests/support/unit.h"

#define BEGIN INT64_C(1767571200)
#define WINDOWS 3

enum file_kind { FILE_DATABASE, FILE_LOG, FILE_OTHER, FILE_KINDS };

/* The default file system, but for these three calls. */
static struct {
	sqlite3_vfs vfs, *real;
	sqlite3_io_methods methods[FILE_KINDS];
	const sqlite3_io_methods *real_methods[FILE_KINDS];
	int calls_left;	 /* until the fault */
	bool is_lasting; /* a full disk rather than a passing error */
	bool has_fired, is_log_unsynced;
} disk;

static const sqlite3_io_methods *real_methods(const sqlite3_file *file)
{
	return disk.real_methods[file->pMethods - disk.methods];
}

static bool is_log(const sqlite3_file *file)
{
	return file->pMethods == &disk.methods[FILE_LOG];
}

static bool fails(void)
{
	if (disk.calls_left < 0 || (disk.calls_left && --disk.calls_left))
		return false;
	disk.has_fired = true;
	disk.calls_left = disk.is_lasting ? 0 : -1;
	return true;
}

static int faulty_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
	bool is_torn = fails();
	int code = real_methods(file)->xWrite(file, data, is_torn ? size / 2 : size, offset);

	disk.is_log_unsynced |= is_log(file);
	return !is_torn ? code : disk.is_lasting ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

/* Does not really sync, which would take most of the test's time. */
static int faulty_sync(sqlite3_file *file, int flags)
{
	if (fails())
		return SQLITE_IOERR_FSYNC;
	disk.is_log_unsynced &= !is_log(file);
	return SQLITE_OK;
}

static int faulty_truncate(sqlite3_file *file, sqlite3_int64 size)
{
	return fails() ? SQLITE_IOERR_TRUNCATE : real_methods(file)->xTruncate(file, size);
}

static int faulty_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *out)
{
	int code = disk.real->xOpen(disk.real, name, file, flags, out);
	enum file_kind kind = flags & SQLITE_OPEN_MAIN_DB ? FILE_DATABASE :
			      flags & SQLITE_OPEN_WAL	  ? FILE_LOG :
							    FILE_OTHER;

	if (code)
		return code;
	disk.real_methods[kind] = file->pMethods;
	disk.methods[kind] = *file->pMethods;
	disk.methods[kind].xWrite = faulty_write;
	disk.methods[kind].xSync = faulty_sync;
	disk.methods[kind].xTruncate = faulty_truncate;
	file->pMethods = &disk.methods[kind];
	return SQLITE_OK;
}

static int install_disk(void **state)
{
	disk.real = sqlite3_vfs_find(NULL);
	disk.vfs = *disk.real;
	disk.vfs.zName = "faulty";
	disk.vfs.xOpen = faulty_open;
	return sqlite3_vfs_register(&disk.vfs, true);
}

struct run {
	char *folder;
	struct store *store;
	struct ingest *ingest;
	bool restarts; /* after a failure, instead of going on with the same handle */
};

static void run_close(struct run *run)
{
	ingest_cleanup(&run->ingest);
	run->ingest = NULL;
	store_close(MOVE(run->store));
}

/* Window n has 10^n samples, so that their total tells how often each was counted. */
static int send_window(struct run *run, int number, struct error *error)
{
	static const uint64_t counts[WINDOWS] = { 1, 10, 100 };
	AUTO(profile) struct profile *profile = profile_new();
	AUTO_FREE char *name = xasprintf("work%d", number);
	uint32_t frame = profile_add_named_frame(profile, name);
	struct ingest_labels labels = { "shop", "1", "web",
					.start = BEGIN + number / 2 * 3 * DAY_S };

	profile_add_sample(profile, profile_add_group(profile, &(struct profile_group){}), &frame,
			   1, counts[number], counts[number] * SAMPLE_NS);
	int err = ingest_add(run->ingest, profile, &labels, error);
	if (!err)
		err = ingest_commit(run->ingest, NULL, error);
	/* A checkpoint may follow the commit and fail, but it does not write to the log. */
	assert_true(err || !disk.is_log_unsynced);
	return err;
}

/* A digit sends that window, c compacts, and r rolls up the first two. */
static int take_step(struct run *run, char step, struct error *error)
{
	int64_t now = BEGIN + 4 * DAY_S;

	if (!run->store) {
		int err = store_open(&(struct store_options){ run->folder, true }, &run->store,
				     error);
		if (err)
			return err;
		run->ingest = ingest_new(run->store);
	}
	if (step == 'c')
		return compact_store(run->store, now, NULL, error);
	if (step == 'r')
		return retention_apply(run->store,
				       &(struct retention_options){ .keep_detail_s = DAY_S }, now,
				       NULL, error);
	return send_window(run, step - '0', error);
}

static void take_step_until_done(struct run *run, char step)
{
	struct error error = {};
	int err = take_step(run, step, &error);

	if (!err)
		return;
	assert_true(disk.has_fired);
	assert_true(err == -EIO || err == -ENOSPC);
	/* Reading goes on while the fault lasts. */
	if (run->store)
		sample_store_check(run->store);
	if (run->restarts)
		run_close(run);
	disk.calls_left = -1;
	if (take_step(run, step, &error))
		fail_msg("no recovery: %s", error.text);
}

static void sweep(bool is_lasting)
{
	int calls = 0;

	do {
		struct run run = { scratch_folder_new(), .restarts = ++calls % 3 == 0 };

		disk.calls_left = calls;
		disk.is_lasting = is_lasting;
		disk.has_fired = false;
		for (const char *step = "0c10c2r"; *step; step++)
			take_step_until_done(&run, *step);
		run_close(&run);

		disk.calls_left = -1;
		run.store = sample_store_open(run.folder, (struct store_layout){});
		assert_int_equal(sample_store_check(run.store).samples, 111);
		run_close(&run);
		scratch_folder_remove(run.folder);
	} while (disk.has_fired);
	print_message("%d faults\n", calls - 1);
	assert_true(calls > 100);
}

static void a_failed_write_or_sync_loses_and_doubles_nothing(void **state)
{
	sweep(false);
}

static void nor_does_a_disk_that_stays_full_for_a_while(void **state)
{
	sweep(true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failed_write_or_sync_loses_and_doubles_nothing),
		cmocka_unit_test(nor_does_a_disk_that_stays_full_for_a_while),
	};

	return cmocka_run_group_tests(tests, install_disk, NULL);
}
