#include "store/records.h"

#include "store/sqlite/db.h"

int sqlite_put_records(struct db *db, const struct record *records, size_t count,
		       struct error *error)
{
	db_begin(db, DB_WRITE);
	for (size_t i = 0; i < count; i++) {
		const struct record *record = &records[i];

		if (record->body)
			db_run(db, "REPLACE INTO records VALUES (?, ?, coalesce(?, ''), ?, ?, ?)",
			       INT(record->collection), TEXT(record->id), TEXT(record->service),
			       INT(record->time), INT(record->is_open), TEXT(record->body));
		else
			db_run(db, "DELETE FROM records WHERE collection = ? AND id = ?",
			       INT(record->collection), TEXT(record->id));
		if (!i || record->collection != records[i - 1].collection)
			db_run(db,
			       "INSERT INTO collections VALUES (?, 1)"
			       " ON CONFLICT DO UPDATE SET revision = revision + 1",
			       INT(record->collection));
	}
	return db_end(db, error);
}

int sqlite_records_revision(struct db *db, enum collection collection, uint64_t *out,
			    struct error *error)
{
	db_begin(db, DB_READ);

	int64_t revision = db_get(db, "SELECT revision FROM collections WHERE collection = ?",
				  INT(collection));
	int err = db_end(db, error);
	if (!err)
		*out = (uint64_t)revision;
	return err;
}

/* No UTF-8 text holds the byte ff, so it bounds the ids that have a prefix. */
#define SQL_SCAN(index, service_matches)                                    \
	"SELECT id, service, time, iif(?6, NULL, body) FROM records " index \
	" WHERE collection = ?1 AND " service_matches                       \
	" AND id >= ?3 AND id < ?3 || CAST(x'ff' AS TEXT)"                  \
	" AND time >= ?4 AND time < ?5 ORDER BY time, service, id"

static const char *choose_scan(const struct records_query *query)
{
	if (query->only_open)
		return SQL_SCAN("INDEXED BY open_records",
				"is_open AND service = coalesce(?2, service)");
	if (query->id_prefix && *query->id_prefix)
		return SQL_SCAN("INDEXED BY sqlite_autoindex_records_1",
				"service = coalesce(?2, service)");
	if (query->service)
		return SQL_SCAN("INDEXED BY records_by_service", "service = ?2");
	return SQL_SCAN("INDEXED BY records_by_time", "?2 IS NULL");
}

int sqlite_scan_records(struct db *db, const struct records_query *query,
			int (*visit)(void *context, const struct record *record), void *context,
			struct error *error)
{
	int verdict = 0;

	db_begin(db, DB_READ);
	DB_EACH(row, db, choose_scan(query), INT(query->collection), TEXT(query->service),
		TEXT(query->id_prefix ? query->id_prefix : ""), INT(query->from), INT(query->to),
		INT(query->without_bodies)) {
		verdict = visit(context, &(struct record){ query->collection, rows_text(&row, 0),
							   rows_text(&row, 1), rows_int(&row, 2),
							   rows_text(&row, 3) });
		if (verdict)
			break;
	}

	int err = db_end(db, error);
	return err ? err : verdict;
}
