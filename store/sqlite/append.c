#include "base/timestamp.h"
#include "store/panel.h"
#include "store/sqlite/tables.h"

static bool seat_host(struct db *db, struct release_ids ids, const struct window *window)
{
	struct panel_visit visit = { window->host, window->start, window->end, ids.release };
	AUTO_CLEAR(buf) struct buf seats = {};
	struct panel panel = {};
	int64_t canaries = db_get(db, "SELECT canaries FROM releases WHERE id = ?",
				  INT(ids.release));
	int64_t earlier_canaries = canaries;

	DB_EACH(row, db, "SELECT seats FROM panels WHERE service = ?", INT(ids.service)) {
		struct buf bytes = rows_bytes(&row, 0);

		panel_decode(&panel, bytes.data, bytes.size);
	}

	bool is_seated = panel_admit(&panel, &visit, &canaries);
	panel_encode(&panel, &seats);
	db_run(db,
	       "INSERT INTO panels VALUES (?1, ?2) ON CONFLICT DO UPDATE SET seats = ?2"
	       " WHERE seats != ?2",
	       INT(ids.service), BLOB(seats.data, seats.size));
	if (canaries != earlier_canaries)
		db_run(db, "UPDATE releases SET canaries = ? WHERE id = ?", INT(canaries),
		       INT(ids.release));
	return is_seated;
}

static void add_slice(struct db *db, const struct window *window, const struct slice *slice,
		      int64_t revision)
{
	struct release_ids ids = db_touch_release(db, slice->service, slice->release, revision);
	bool is_seated = seat_host(db, ids, window);

	db_run(db,
	       "UPDATE releases SET source = iif(?3 >= coalesce(last_seen, ?3), ?4, source),"
	       " first_seen = min(coalesce(first_seen, ?2), ?2),"
	       " last_seen = max(coalesce(last_seen, ?3), ?3),"
	       " commit_hash = coalesce(commit_hash, nullif(?5, '')) WHERE id = ?1",
	       INT(ids.release), INT(window->start), INT(window->end), TEXT(slice->source),
	       TEXT(slice->commit));
	db_run(db,
	       "INSERT INTO slices (" SQL_SLICE_CELL ", release, checksum, tree)"
	       " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	       INT(window->start), INT(window->end - window->start),
	       TEXT(is_seated ? window->host : NULL), INT(slice->cpu_ns), INT(slice->samples),
	       INT(slice->truncated_ns), INT(slice->unnamed_ns), INT(ids.release),
	       INT(db_tree_checksum(slice->tree)), BLOB(slice->tree.data, slice->tree.size));
}

static void add_window(struct db *db, const struct window *window, int64_t revision)
{
	LIST_EACH(slice, &window->slices)
		add_slice(db, window, slice, revision);
	db_count_for_host(db, window);
}

/* Also for a resend: its frames may have better names than they had the first time. */
static void note_uses(struct db *db, const struct window *window)
{
	LIST_EACH(build_id, &window->build_ids)
		db_use_symbols(db, *build_id, window->start);
	LIST_EACH(slice, &window->slices)
		LIST_EACH(function, &slice->new_functions)
			db_run(db,
			       "INSERT OR IGNORE INTO service_functions"
			       " SELECT ?, id FROM services WHERE name = ?",
			       INT(*function), TEXT(slice->service));
}

int sqlite_append(struct db *db, struct window *windows, size_t count,
		  const struct function_list *functions, struct error *error)
{
	int64_t latest = 0;

	db_begin(db, DB_WRITE);
	db_require_room(db);
	/*
	 * This write also forces a sync when all the windows are known. A process that was killed
	 * may have written them without one.
	 */
	int64_t revision = db_next_revision(db);
	for (struct window *window = windows; window < windows + count; window++) {
		/*
		 * Among one second's windows, 64 bits collide once in 10^12 steps of 5,000 hosts.
		 */
		uint64_t id_hash = hash_bytes(&window->id, sizeof(window->id), 0);

		window->is_duplicate = !db_run(db, "INSERT OR IGNORE INTO windows VALUES (?, ?, ?)",
					       INT(window->start), INT(id_hash),
					       INT(window->is_live));
		if (!window->is_duplicate)
			add_window(db, window, revision);
		note_uses(db, window);
		latest = MAX(latest, window->start);
	}
	LIST_EACH(function, functions)
		db_put_function(db, function, timestamp_floor(latest, DAY_S));
	return db_end(db, error);
}
