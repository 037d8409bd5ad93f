/* Functions, their late names, and the address tables that names come from. */
#include "base/clock.h"
#include "base/timestamp.h"
#include "profile/profile.h"
#include "schema/wire.h"
#include "store/sqlite/tables.h"
#include "store/symbols.h"

#define SQL_NOT_RENAMED "id NOT IN (SELECT old FROM renames)"

_Static_assert(FRAME_FLAG_UNNAMED == 4, "the index unnamed_functions has this value");

/* The latest sighting that knows a file says where the function is. */
void db_put_function(struct db *db, const struct function *function, int64_t day)
{
	db_run(db,
	       "INSERT INTO functions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"
	       " ON CONFLICT DO UPDATE SET"
	       " file = iif(file = '' OR (?4 != '' AND ?8 >= last_day), ?4, file),"
	       " line = iif(file = '' OR (?4 != '' AND ?8 >= last_day), ?6, line),"
	       " module = iif(module = '' OR (?5 != '' AND ?8 >= last_day), ?5, module),"
	       " last_day = max(last_day, ?8)",
	       INT(function->id), TEXT(function->name), TEXT(function->variant),
	       TEXT(function->file), TEXT(function->module), INT(function->line),
	       INT(function->flags), INT(day));
}

struct function db_function(const struct rows *row)
{
	return (struct function){ (uint64_t)rows_int(row, 0), rows_text(row, 1),
				  rows_text(row, 2),	      rows_text(row, 3),
				  rows_text(row, 4),	      (uint32_t)rows_int(row, 5),
				  (uint32_t)rows_int(row, 6) };
}

static void add_function(struct function_list *list, const struct rows *row)
{
	struct function function = db_function(row);

	function_list_add(list, &function);
}

int sqlite_get_functions(struct db *db, const uint64_t *ids, size_t count,
			 struct function_list *out, struct error *error)
{
	db_begin(db, DB_READ);
	for (size_t i = 0; i < count; i++) {
		size_t before = out->count;

		DB_EACH(row, db, "SELECT " SQL_FUNCTION_COLUMNS " FROM functions WHERE id = ?",
			INT(ids[i]))
			add_function(out, &row);
		if (out->count == before)
			function_list_add(out,
					  &(struct function){ ids[i], FRAME_UNKNOWN, "", "", "" });
	}
	return db_end(db, error);
}

int sqlite_find_functions(struct db *db, const char *name, enum name_match match, size_t limit,
			  struct function_list *out, struct error *error)
{
	static const char *const queries[] = {
		[NAME_EQUALS] = "SELECT " SQL_FUNCTION_COLUMNS " FROM functions WHERE name = ?"
				" AND " SQL_NOT_RENAMED " ORDER BY variant LIMIT ?",
		[NAME_CONTAINS] = "SELECT " SQL_FUNCTION_COLUMNS " FROM functions"
				  " WHERE instr(lower(name), lower(?)) AND " SQL_NOT_RENAMED
				  " ORDER BY length(name), name, variant LIMIT ?",
	};

	db_begin(db, DB_READ);
	DB_EACH(row, db, queries[match], TEXT(name), INT(MIN(limit, (size_t)INT64_MAX)))
		add_function(out, &row);
	return db_end(db, error);
}

int sqlite_list_unnamed(struct db *db, const char *build_id, struct function_list *out,
			struct error *error)
{
	db_begin(db, DB_READ);
	DB_EACH(row, db,
		"SELECT " SQL_FUNCTION_COLUMNS " FROM functions WHERE variant = ? AND flags & 4",
		TEXT(build_id))
		add_function(out, &row);
	return db_end(db, error);
}

int sqlite_rename_functions(struct db *db, const struct rename *renames, size_t count,
			    struct error *error)
{
	int64_t changed = 0;

	db_begin(db, DB_WRITE);
	for (const struct rename *rename = renames; rename < renames + count; rename++) {
		db_put_function(db, &rename->to,
				db_get(db, "SELECT last_day FROM functions WHERE id = ?",
				       INT(rename->from)));
		changed += db_run(db,
				  "INSERT INTO renames VALUES (?1, ?2)"
				  " ON CONFLICT DO UPDATE SET new = ?2 WHERE new != ?2",
				  INT(rename->from), INT(rename->to.id));
	}
	if (changed) {
		int64_t revision = db_next_revision(db);

		db_run(db, "UPDATE store SET renames_revision = ?", INT(revision));
		db_run(db, "UPDATE services SET revision = ?", INT(revision));
	}
	return db_end(db, error);
}

const struct renames *db_renames(struct db *db)
{
	int64_t revision = db_get(db, "SELECT renames_revision FROM store");

	if (db->err || revision == db->renames_revision)
		return &db->renames;
	renames_clear(&db->renames);
	DB_EACH(row, db, "SELECT old, new FROM renames")
		renames_add(&db->renames, (uint64_t)rows_int(&row, 0), (uint64_t)rows_int(&row, 1));
	db->renames_revision = db->err ? -1 : revision;
	return &db->renames;
}

void db_use_symbols(struct db *db, const char *build_id, int64_t time)
{
	db_run(db,
	       "INSERT INTO symbol_uses VALUES (?1, ?2)"
	       " ON CONFLICT DO UPDATE SET last_day = ?2 WHERE last_day < ?2",
	       TEXT(build_id), INT(timestamp_floor(time, DAY_S)));
}

int sqlite_put_symbols(struct db *db, const char *build_id, uint32_t quality, const void *table,
		       size_t size, bool *stored, struct error *error)
{
	db_begin(db, DB_WRITE);
	db_require_room(db);
	db_use_symbols(db, build_id, clock_unix_s());

	bool changed = db_run(db,
			      "INSERT INTO symbols VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE"
			      " SET quality = ?2, address_table = ?3 WHERE quality < ?2",
			      TEXT(build_id), INT(quality), BLOB(table, size));
	int err = db_end(db, error);
	if (!err && stored)
		*stored = changed;
	return err;
}

int sqlite_get_symbols(struct db *db, const char *build_id, uint32_t *quality, struct buf *table,
		       struct error *error)
{
	db_begin(db, DB_READ);
	*quality = (uint32_t)db_get(db, "SELECT quality FROM symbols WHERE build_id = ?",
				    TEXT(build_id));
	if (table)
		DB_EACH(row, db, "SELECT address_table FROM symbols WHERE build_id = ?",
			TEXT(build_id)) {
			struct buf bytes = rows_bytes(&row, 0);

			buf_add(table, bytes.data, bytes.size);
		}
	return db_end(db, error);
}
