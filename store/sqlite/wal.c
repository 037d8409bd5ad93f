/*
 * Checkpoints, in place of SQLite's automatic ones. Those never wait, and the log starts over only
 * at a moment when nobody reads it, so readers that overlap would let it grow without end.
 */
#include "store/sqlite/wal.h"

#include <sys/stat.h>

#include "base/clock.h"

/* Of 8 KiB each. */
#define CHECKPOINT_PAGES 4096
#define RESTART_PAGES 12288
/* Writers wait a second for each RESTART_PAGES in the log, up to this. */
#define MAX_RESTART_WAIT_S 5

/*
 * Before 3.51.3, SQLite loses a commit that starts the log over just as a checkpoint begins
 * (sqlite.org/wal.html, "The WAL-Reset Bug"). A read that spans the checkpoint rules that out: it
 * either uses the log, which then cannot start over, or the file alone, which then cannot be
 * written.
 */
static bool guard_begin(struct db *db)
{
	if (!db->guard && sqlite3_open_v2(sqlite3_db_filename(db->file, "main"), &db->guard,
					  SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
		sqlite3_close(MOVE(db->guard));
	return db->guard &&
	       !sqlite3_exec(db->guard, "BEGIN; PRAGMA user_version", NULL, NULL, NULL);
}

static void guard_end(struct db *db)
{
	if (db->guard && !sqlite3_get_autocommit(db->guard))
		sqlite3_exec(db->guard, "ROLLBACK", NULL, NULL, NULL);
}

int db_checkpoint(struct db *db)
{
	int copied = -1;

	if (guard_begin(db))
		sqlite3_wal_checkpoint_v2(db->file, "main", SQLITE_CHECKPOINT_PASSIVE, NULL,
					  &copied);
	guard_end(db);
	return copied;
}

struct patience {
	struct db *db;
	int64_t until_ns;
};

/* Once this gives up, the checkpoint may go on beside writers, and so needs the guard. */
static int wait_a_while(void *context, int attempt)
{
	const struct patience *patience = context;

	db_yield();
	if (clock_monotonic_ns() < patience->until_ns)
		return true;
	guard_begin(patience->db);
	return false;
}

/* Holds writers off until the present readers have ended. New readers go ahead. */
static void restart(struct db *db, int pages)
{
	int64_t wait_s = MIN(pages / RESTART_PAGES, MAX_RESTART_WAIT_S);
	struct patience patience = { db, clock_monotonic_ns() + wait_s * NS_PER_S };
	int copied = -1;

	sqlite3_busy_handler(db->file, wait_a_while, &patience);
	int code = sqlite3_wal_checkpoint_v2(db->file, "main", SQLITE_CHECKPOINT_RESTART, NULL,
					     &copied);
	guard_end(db);
	db_wait_when_busy(db);
	db->stuck_page = code ? copied : -1;
}

static int after_commit(void *context, sqlite3 *file, const char *name, int pages)
{
	struct db *db = context;

	if (pages < CHECKPOINT_PAGES) {
		db->stuck_page = -1;
		return SQLITE_OK;
	}

	/* A reader that has outlasted one wait, such as an export, is not waited for again. */
	int copied = db_checkpoint(db);
	if (pages >= RESTART_PAGES && copied >= 0 && copied != db->stuck_page)
		restart(db, pages);
	return SQLITE_OK;
}

void db_watch_log(struct db *db)
{
	db->stuck_page = -1;
	sqlite3_wal_hook(db->file, after_commit, db);
}

uint64_t db_log_bytes(const struct db *db)
{
	struct stat status;

	return stat(sqlite3_filename_wal(sqlite3_db_filename(db->file, "main")), &status) ?
		       0 :
		       (uint64_t)status.st_size;
}
