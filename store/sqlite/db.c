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
	struct store *store = context;
	int64_t now_ns = clock_monotonic_ns();

	if (!attempt)
		store->busy_since_ns = now_ns;
	usleep(BUSY_PAUSE_US);
	return now_ns - store->busy_since_ns < BUSY_LIMIT_S * NS_PER_S;
}

void db_yield(void)
{
	usleep(2 * BUSY_PAUSE_US);
}

void db_wait_when_busy(struct store *store)
{
	sqlite3_busy_handler(store->db, wait_for_lock, store);
}

void db_fail(struct store *store, int err, const char *format, ...)
{
	va_list args;

	if (store->err)
		return;
	store->err = err;
	va_start(args, format);
	vsnprintf(store->error.text, sizeof(store->error.text), format, args);
	va_end(args);
}

void db_fail_damaged(struct store *store, const char *what, int64_t id)
{
	db_fail(store, -EUCLEAN, "%s %lld in %s is damaged; run `stackshift check`", what,
		(long long)id, store->location);
}

static bool is_out_of_space(struct store *store, int code)
{
	int cause = sqlite3_system_errno(store->db);

	if (code == SQLITE_FULL)
		return true;
	return (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) &&
	       (cause == ENOSPC || cause == EDQUOT || cause == EFBIG);
}

void db_check(struct store *store, int code)
{
	const char *location = store->location;

	if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
		return;
	if (code == SQLITE_NOMEM)
		abort();
	if (is_out_of_space(store, code))
		db_fail(store, -ENOSPC, "the disk that holds %s is full", location);
	else if (code == SQLITE_BUSY)
		db_fail(store, -EBUSY, "another process keeps %s locked", location);
	else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
		db_fail(store, -EUCLEAN, "%s/" DB_FILE_NAME " is damaged (%s); restore a backup",
			location, sqlite3_errstr(code));
	else if (code == SQLITE_READONLY || code == SQLITE_CANTOPEN || code == SQLITE_PERM)
		db_fail(store, -EACCES, "cannot use %s (%s); check its owner and permissions",
			location, sqlite3_errstr(code));
	else
		db_fail(store, -EIO, "cannot use %s: %s", location, sqlite3_errmsg(store->db));
}

int db_take_error(struct store *store, struct error *error)
{
	int err = store->err;

	store->err = 0;
	return err ? error_set(error, err, "%s", store->error.text) : 0;
}

static sqlite3_stmt *compile(struct store *store, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	db_check(store, sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT,
					   &statement, NULL));
	return statement;
}

/* A visitor may run the statement that is feeding it, and then gets a copy. */
static struct rows find_statement(struct store *store, const char *sql)
{
	uint32_t at = idmap_get(&store->statement_positions, (uintptr_t)sql);

	if (at != IDMAP_NONE && !sqlite3_stmt_busy(store->statements.items[at]))
		return (struct rows){ store, store->statements.items[at], true };

	struct rows rows = { store, compile(store, sql), at == IDMAP_NONE };
	if (rows.statement && rows.is_cached) {
		idmap_add(&store->statement_positions, (uintptr_t)sql,
			  (uint32_t)store->statements.count);
		*LIST_ADD(&store->statements) = rows.statement;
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

struct rows db_prepare(struct store *store, const char *sql, const struct db_value *values)
{
	if (store->err)
		return (struct rows){ store };

	struct rows rows = find_statement(store, sql);
	for (int i = 0; !store->err && values[i].type != DB_END; i++)
		db_check(store, bind(rows.statement, i + 1, &values[i]));
	return rows;
}

bool rows_next(struct rows *rows)
{
	if (rows->store->err || !rows->statement)
		return false;

	int code = sqlite3_step(rows->statement);
	db_check(rows->store, code);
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

int64_t db_get_values(struct store *store, const char *sql, const struct db_value *values)
{
	AUTO_CLEAR(rows) struct rows rows = db_prepare(store, sql, values);

	return rows_next(&rows) ? rows_int(&rows, 0) : 0;
}

int64_t db_run_values(struct store *store, const char *sql, const struct db_value *values)
{
	AUTO_CLEAR(rows) struct rows rows = db_prepare(store, sql, values);

	while (rows_next(&rows))
		continue;
	return store->err ? 0 : sqlite3_changes64(store->db);
}

void db_script(struct store *store, const char *sql)
{
	if (!store->err)
		db_check(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

void db_begin(struct store *store, enum db_access access)
{
	if (store->depth++) {
		assert(access == DB_READ && !store->is_writing);
		return;
	}
	store->is_writing = access != DB_READ;
	if (!store->is_writing) {
		db_run(store, "BEGIN");
		return;
	}
	if (store->skips_sync != (access == DB_REARRANGE)) {
		db_script(store, store->skips_sync ? "PRAGMA synchronous = FULL" :
						     "PRAGMA synchronous = NORMAL");
		store->skips_sync ^= !store->err;
	}
	db_run(store, "BEGIN IMMEDIATE");
}

int db_end(struct store *store, struct error *error)
{
	if (--store->depth)
		return db_take_error(store, error);
	/* SQLite ends a transaction by itself after some errors. */
	if (!sqlite3_get_autocommit(store->db))
		db_run(store, "COMMIT");
	if (!sqlite3_get_autocommit(store->db))
		sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	return db_take_error(store, error);
}
