/* How much the store takes, how much room is left, and copies of it. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "store/sqlite/tables.h"
#include "store/sqlite/wal.h"
#include "store/upkeep.h"

/* Deleting takes writing too. This holds the log and a compaction's output. */
#define RESERVE_BYTES (UINT64_C(128) << 20)
#define RESERVE_OF_SMALL_DISK 8

static uint64_t unused_bytes(struct db *db)
{
	return (uint64_t)(db_get(db, "PRAGMA freelist_count") * db_get(db, "PRAGMA page_size"));
}

static uint64_t room_bytes(struct db *db)
{
	struct statvfs disk;

	/* Some file systems have no size to tell. Their writes will fail when they must. */
	if (statvfs(db->location, &disk) || !disk.f_blocks)
		return INT64_MAX;

	uint64_t reserve = MIN(RESERVE_BYTES,
			       disk.f_blocks * disk.f_frsize / RESERVE_OF_SMALL_DISK);
	uint64_t available = disk.f_bavail * disk.f_frsize + unused_bytes(db);
	return available - MIN(available, reserve);
}

void db_require_room(struct db *db)
{
	if (!room_bytes(db))
		db_fail(db, -ENOSPC,
			"the disk that holds %s is full; free some space, or keep less with "
			"`serve --max-size`",
			db->location);
}

static int64_t oldest_period(struct db *db, enum part_kind kind)
{
	return db_get(db, "SELECT min(period) FROM parts WHERE kind = ?", INT(kind));
}

int sqlite_usage(struct db *db, struct store_usage *out, struct error *error)
{
	db_begin(db, DB_READ);
	*out = (struct store_usage){
		.used_bytes = (uint64_t)(db_get(db, "PRAGMA page_count") *
					 db_get(db, "PRAGMA page_size")) -
			      unused_bytes(db),
		.room_bytes = room_bytes(db),
		.log_bytes = db_log_bytes(db),
		.pending_slices = (uint64_t)db_get(db, "SELECT count(*) FROM slices"),
		.oldest = oldest_period(db, PART_GRAIN_TILE),
		.oldest_detail = oldest_period(db, PART_GRAIN_TREE),
		.newest = db_get(db, "SELECT max(last_seen) FROM releases"),
	};
	return db_end(db, error);
}

/* In one step, which is one read transaction: otherwise each write would start it over. */
static int copy_pages(struct db *db, const char *path, struct error *error)
{
	sqlite3 *copy = NULL;
	int code = sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE, NULL);

	if (!code)
		code = sqlite3_exec(copy, "PRAGMA journal_mode = OFF", NULL, NULL, NULL);
	if (!code) {
		sqlite3_backup *backup = sqlite3_backup_init(copy, "main", db->file, "main");

		code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
		sqlite3_backup_finish(backup);
	}
	sqlite3_close(copy);
	if (code == SQLITE_DONE)
		return 0;
	return error_set(error, code == SQLITE_FULL ? -ENOSPC : -EIO, "cannot copy %s: %s",
			 db->location, sqlite3_errstr(code));
}

int sqlite_backup(struct db *db, const char *folder, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s%s/" DB_FILE_NAME, *folder == '/' ? "" : "./", folder);
	AUTO_FREE char *log = xasprintf("%s-wal", path);
	AUTO_CLEAR(file_draft) struct file_draft draft = {};
	AUTO(db) struct db *copy = NULL;
	struct stat status;

	/* SQLite would apply a log that was left behind to the copy. */
	if (!lstat(path, &status) || !lstat(log, &status))
		return error_set(error, -EEXIST, "%s holds data already; name a new folder",
				 folder);

	int err = file_make_dirs(folder, 0750, error);
	if (!err)
		err = file_draft_open(&draft, path, 0640, error);
	if (!err)
		err = copy_pages(db, draft.temporary, error);
	if (!err)
		err = file_draft_publish(&draft, error);
	/*
	 * This makes the files beside it, without which it could not be read from read-only media.
	 */
	return err ? err : sqlite_open(&(struct store_options){ folder }, &copy, error);
}
