/*
 * Transactions and statements on the SQLite file of a data folder.
 *
 * The first failure in a transaction sticks: every later statement does nothing, and db_end rolls
 * back and reports it. So the code between db_begin and db_end checks no results.
 */
#pragma once

#include <sqlite3.h>

#include "base/buf.h"
#include "store/backend.h"
#include "store/layout.h"
#include "store/renames.h"

#define DB_FILE_NAME "stackshift.db"

struct claim {
	uint64_t service; /* a hash of its name */
	int fd;
};

struct db {
	sqlite3 *file;
	char *location, *cache_dir;
	struct store_layout layout;
	int64_t version; /* of the schema, once the folder is open */
	LIST(struct claim) claims;

	struct idmap statement_positions; /* by the address of their text */
	LIST(sqlite3_stmt *) statements;
	unsigned depth; /* reads nest, in each other and in a snapshot */
	bool is_writing, skips_sync;
	int64_t busy_since_ns;
	int err;
	struct error error;

	sqlite3 *guard; /* reads during a checkpoint; NULL before the first */
	int stuck_page; /* of the log: where a reader outlasted the wait for it; or -1 */

	struct renames renames;
	int64_t renames_revision;
};

STORE_BACKEND(sqlite, db);
DEFINE_AUTO(db, struct db, sqlite_close)

/* These have no counterpart in ClickHouse. */
int sqlite_claim_serving(struct db *db, struct error *error);
bool sqlite_is_served(const struct db *db);
int sqlite_backup(struct db *db, const char *folder, struct error *error);
int sqlite_check(struct db *db, const struct check_visitor *visitor, struct store_inventory *out,
		 struct error *error);

enum db_access {
	DB_READ,
	DB_WRITE,
	DB_REARRANGE, /* a write that a power cut may undo as a whole, which spares a sync */
};

void db_begin(struct db *db, enum db_access access);
int db_end(struct db *db, struct error *error);
/* Fails the transaction, unless it has failed already. */
void db_fail(struct db *db, int err, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* The same for a result code of SQLite, unless that means success. */
void db_check(struct db *db, int code);
void db_fail_damaged(struct db *db, const char *what, int64_t id);
/* Returns and forgets the failure of statements that ran outside a transaction. */
int db_take_error(struct db *db, struct error *error);
/* Between the transactions of a long job: lets a waiting writer have its turn. */
void db_yield(void);
/* Waits for other writers rather than fail. */
void db_wait_when_busy(struct db *db);

/* A statement's parameter. What it points to must last as long as the rows are read. */
struct db_value {
	enum { DB_END, DB_INT, DB_TEXT, DB_BLOB } type;
	int64_t number;
	const void *data;
};

#define INT(value)                       \
	{                                \
		DB_INT, (int64_t)(value) \
	}
#define TEXT(text)               \
	{                        \
		DB_TEXT, 0, text \
	} /* NULL is SQL's NULL */
#define BLOB(data, size)                       \
	{                                      \
		DB_BLOB, (int64_t)(size), data \
	}
#define VALUES(...) ((const struct db_value[]){ __VA_ARGS__ __VA_OPT__(, ){ DB_END } })

struct rows {
	struct db *db;
	sqlite3_stmt *statement;
	bool is_cached;
};

/* sql must be a literal: its address finds the prepared statement. Clear the rows before db_end. */
struct rows db_prepare(struct db *db, const char *sql, const struct db_value *values);
bool rows_next(struct rows *rows);
void rows_clear(struct rows *rows);

/* Declares `row` and runs the loop's body for each row. */
#define DB_EACH(row, db, sql, ...)                                                        \
	for (AUTO_CLEAR(rows) struct rows row = db_prepare(db, sql, VALUES(__VA_ARGS__)); \
	     rows_next(&row);)

/* The first column of the first row; 0 if there is none. */
#define db_get(db, sql, ...) db_get_values(db, sql, VALUES(__VA_ARGS__))
int64_t db_get_values(struct db *db, const char *sql, const struct db_value *values);
/* Returns the number of rows changed. */
#define db_run(db, sql, ...) db_run_values(db, sql, VALUES(__VA_ARGS__))
int64_t db_run_values(struct db *db, const char *sql, const struct db_value *values);
/* Several statements, which are not kept. */
void db_script(struct db *db, const char *sql);

/* Text and bytes last until the next row. */
static inline int64_t rows_int(const struct rows *rows, int column)
{
	return sqlite3_column_int64(rows->statement, column);
}

static inline const char *rows_text(const struct rows *rows, int column)
{
	return (const char *)sqlite3_column_text(rows->statement, column);
}

/* A view, not to be cleared. */
static inline struct buf rows_bytes(const struct rows *rows, int column)
{
	const void *data = sqlite3_column_blob(rows->statement, column);

	return (struct buf){ (uint8_t *)data,
			     (size_t)sqlite3_column_bytes(rows->statement, column) };
}

/* An indexed match of `column` with a text parameter, or with anything if that is NULL. */
#define SQL_IS_OR_ANY(column, parameter) \
	" " column " BETWEEN coalesce(" parameter ", '') AND coalesce(" parameter ", x'') "
