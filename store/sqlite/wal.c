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
static bool guard_begin(struct store *store)
{
	if (!store->guard && sqlite3_open_v2(sqlite3_db_filename(store->db, "main"), &store->guard,
					     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
		sqlite3_close(MOVE(store->guard));
	return store->guard &&
	       !sqlite3_exec(store->guard, "BEGIN; PRAGMA user_version", NULL, NULL, NULL);
}

static void guard_end(struct store *store)
{
	if (store->guard && !sqlite3_get_autocommit(store->guard))
		sqlite3_exec(store->guard, "ROLLBACK", NULL, NULL, NULL);
}

int db_checkpoint(struct store *store)
{
	int copied = -1;

	if (guard_begin(store))
		sqlite3_wal_checkpoint_v2(store->db, "main", SQLITE_CHECKPOINT_PASSIVE, NULL,
					  &copied);
	guard_end(store);
	return copied;
}

struct patience {
	struct store *store;
	int64_t until_ns;
};

/* Once this gives up, the checkpoint may go on beside writers, and so needs the guard. */
static int wait_a_while(void *context, int attempt)
{
	const struct patience *patience = context;

	db_yield();
	if (clock_monotonic_ns() < patience->until_ns)
		return true;
	guard_begin(patience->store);
	return false;
}

/* Holds writers off until the present readers have ended. New readers go ahead. */
static void restart(struct store *store, int pages)
{
	int64_t wait_s = MIN(pages / RESTART_PAGES, MAX_RESTART_WAIT_S);
	struct patience patience = { store, clock_monotonic_ns() + wait_s * NS_PER_S };
	int copied = -1;

	sqlite3_busy_handler(store->db, wait_a_while, &patience);
	int code = sqlite3_wal_checkpoint_v2(store->db, "main", SQLITE_CHECKPOINT_RESTART, NULL,
					     &copied);
	guard_end(store);
	db_wait_when_busy(store);
	store->stuck_page = code ? copied : -1;
}

static int after_commit(void *context, sqlite3 *db, const char *name, int pages)
{
	struct store *store = context;

	if (pages < CHECKPOINT_PAGES) {
		store->stuck_page = -1;
		return SQLITE_OK;
	}

	/* A reader that has outlasted one wait, such as an export, is not waited for again. */
	int copied = db_checkpoint(store);
	if (pages >= RESTART_PAGES && copied >= 0 && copied != store->stuck_page)
		restart(store, pages);
	return SQLITE_OK;
}

void db_watch_log(struct store *store)
{
	store->stuck_page = -1;
	sqlite3_wal_hook(store->db, after_commit, store);
}

uint64_t db_log_bytes(const struct store *store)
{
	struct stat status;

	return stat(sqlite3_filename_wal(sqlite3_db_filename(store->db, "main")), &status) ?
		       0 :
		       (uint64_t)status.st_size;
}
