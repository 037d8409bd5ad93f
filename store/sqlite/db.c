#include "store/sqlite/db.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

/* Transactions take milliseconds, so a lock held this long belongs to a stopped process. */
#define BUSY_LIMIT_S 120
/* SQLite's own handler backs off to 100 ms, and then starves beside a busy writer. */
#define BUSY_PAUSE_US 1000

static int wait_for_lock(void *context, int attempt)
{
	struct db *db = context;
	int64_t now_ns = clock_monotonic_ns();

	if (!attempt)
		db->busy_since_ns = now_ns;
	usleep(BUSY_PAUSE_US);
	return now_ns - db->busy_since_ns < BUSY_LIMIT_S * NS_PER_S;
}

void db_yield(void)
{
	usleep(2 * BUSY_PAUSE_US);
}

void db_wait_when_busy(struct db *db)
{
	sqlite3_busy_handler(db->file, wait_for_lock, db);
}

void db_fail(struct db *db, int err, const char *format, ...)
{
	va_list args;

	if (db->err)
		return;
	db->err = err;
	va_start(args, format);
	vsnprintf(db->error.text, sizeof(db->error.text), format, args);
	va_end(args);
}

void db_fail_damaged(struct db *db, const char *what, int64_t id)
{
	db_fail(db, -EUCLEAN, "%s %lld in %s is damaged; run `stackshift check`", what,
		(long long)id, db->location);
}

static bool is_out_of_space(struct db *db, int code)
{
	int cause = sqlite3_system_errno(db->file);

	if (code == SQLITE_FULL)
		return true;
	return (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) &&
	       (cause == ENOSPC || cause == EDQUOT || cause == EFBIG);
}

void db_check(struct db *db, int code)
{
	const char *location = db->location;

	if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
		return;
	if (code == SQLITE_NOMEM)
		abort();
	if (is_out_of_space(db, code))
		db_fail(db, -ENOSPC, "the disk that holds %s is full", location);
	else if (code == SQLITE_BUSY)
		db_fail(db, -EBUSY, "another process keeps %s locked", location);
	else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
		db_fail(db, -EUCLEAN, "%s/" DB_FILE_NAME " is damaged (%s); restore a backup",
			location, sqlite3_errstr(code));
	else if (code == SQLITE_READONLY || code == SQLITE_CANTOPEN || code == SQLITE_PERM)
		db_fail(db, -EACCES, "cannot use %s (%s); check its owner and permissions",
			location, sqlite3_errstr(code));
	else
		db_fail(db, -EIO, "cannot use %s: %s", location, sqlite3_errmsg(db->file));
}

int db_take_error(struct db *db, struct error *error)
{
	int err = db->err;

	db->err = 0;
	return err ? error_set(error, err, "%s", db->error.text) : 0;
}

static sqlite3_stmt *compile(struct db *db, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	db_check(db, sqlite3_prepare_v3(db->file, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
					NULL));
	return statement;
}

/* A visitor may run the statement that is feeding it, and then gets a copy. */
static struct rows find_statement(struct db *db, const char *sql)
{
	uint32_t at = idmap_get(&db->statement_positions, (uintptr_t)sql);

	if (at != IDMAP_NONE && !sqlite3_stmt_busy(db->statements.items[at]))
		return (struct rows){ db, db->statements.items[at], true };

	struct rows rows = { db, compile(db, sql), at == IDMAP_NONE };
	if (rows.statement && rows.is_cached) {
		idmap_add(&db->statement_positions, (uintptr_t)sql, (uint32_t)db->statements.count);
		*LIST_ADD(&db->statements) = rows.statement;
	}
	return rows;
}

static int bind(sqlite3_stmt *statement, int number, const struct db_value *value)
{
	if (value->type == DB_INT)
		return sqlite3_bind_int64(statement, number, value->number);
	if (value->type == DB_TEXT)
		return sqlite3_bind_text(statement, number, value->data, -1, SQLITE_STATIC);
	return sqlite3_bind_blob64(statement, number, value->data ? value->data : "",
				   (uint64_t)value->number, SQLITE_STATIC);
}

struct rows db_prepare(struct db *db, const char *sql, const struct db_value *values)
{
	if (db->err)
		return (struct rows){ db };

	struct rows rows = find_statement(db, sql);
	for (int i = 0; !db->err && values[i].type != DB_END; i++)
		db_check(db, bind(rows.statement, i + 1, &values[i]));
	return rows;
}

bool rows_next(struct rows *rows)
{
	if (rows->db->err || !rows->statement)
		return false;

	int code = sqlite3_step(rows->statement);
	db_check(rows->db, code);
	return code == SQLITE_ROW;
}

void rows_clear(struct rows *rows)
{
	if (rows->is_cached)
		sqlite3_reset(rows->statement);
	else
		sqlite3_finalize(rows->statement);
	rows->statement = NULL;
}

int64_t db_get_values(struct db *db, const char *sql, const struct db_value *values)
{
	AUTO_CLEAR(rows) struct rows rows = db_prepare(db, sql, values);

	return rows_next(&rows) ? rows_int(&rows, 0) : 0;
}

int64_t db_run_values(struct db *db, const char *sql, const struct db_value *values)
{
	AUTO_CLEAR(rows) struct rows rows = db_prepare(db, sql, values);

	while (rows_next(&rows))
		continue;
	return db->err ? 0 : sqlite3_changes64(db->file);
}

void db_script(struct db *db, const char *sql)
{
	if (!db->err)
		db_check(db, sqlite3_exec(db->file, sql, NULL, NULL, NULL));
}

static void require_own_version(struct db *db)
{
	if (db->version && db_get(db, "PRAGMA user_version") > db->version)
		db_fail(db, -EPROTONOSUPPORT,
			"%s has been migrated by a newer stackshift; restart as that one",
			db->location);
}

void db_begin(struct db *db, enum db_access access)
{
	if (db->depth++) {
		assert(access == DB_READ && !db->is_writing);
		return;
	}
	db->is_writing = access != DB_READ;
	if (!db->is_writing) {
		db_run(db, "BEGIN");
		require_own_version(db);
		return;
	}
	if (db->skips_sync != (access == DB_REARRANGE)) {
		db_script(db, db->skips_sync ? "PRAGMA synchronous = FULL" :
					       "PRAGMA synchronous = NORMAL");
		db->skips_sync ^= !db->err;
	}
	db_run(db, "BEGIN IMMEDIATE");
	require_own_version(db);
}

int db_end(struct db *db, struct error *error)
{
	if (--db->depth)
		return db_take_error(db, error);
	/* SQLite ends a transaction by itself after some errors. */
	if (!sqlite3_get_autocommit(db->file))
		db_run(db, "COMMIT");
	if (!sqlite3_get_autocommit(db->file))
		sqlite3_exec(db->file, "ROLLBACK", NULL, NULL, NULL);
	return db_take_error(db, error);
}
