/* Each step leaves a store that reads right, so the work can end, or be killed, anywhere. */
#include "base/timestamp.h"
#include "store/parts/merge.h"
#include "store/parts/tree_fold.h"
#include "store/sqlite/tables.h"
#include "store/sqlite/wal.h"
#include "store/upkeep.h"

#define ROWS_AT_ONCE 5000
/* Free pages spare the file from shrinking and growing again with every compaction. */
#define KEPT_FREE_PAGES 4096
#define KEPT_FREE_PART 16

struct reaper {
	struct db *db;
	const struct expiry *expiry;
	int64_t detail_before, all_before;
	struct error *error;
};

static bool is_stopped(const struct reaper *reaper)
{
	return reaper->expiry->stop && *reaper->expiry->stop;
}

/*
 * Readers turn to the roll-ups before any detail goes. The mark moves no further than the detail
 * that there is, so that old profiles can still be imported and analysed in full.
 */
static int mark_detail(struct reaper *reaper)
{
	struct db *db = reaper->db;
	int64_t period_s = layout_period_s(db->layout);

	db_begin(db, DB_REARRANGE);

	int64_t last = db_get(db, "SELECT max(period) + 1 FROM parts WHERE kind = ? AND period < ?",
			      INT(PART_GRAIN_TREE), INT(reaper->detail_before));
	db_run(db, "UPDATE store SET detail_since = ?1 WHERE detail_since < ?1",
	       INT(timestamp_floor(last + period_s - 1, period_s)));
	reaper->detail_before = MIN(reaper->detail_before,
				    db_get(db, "SELECT detail_since FROM store"));
	return db_end(db, reaper->error);
}

/* A damaged tree is left out: keeping it would stop all expiry behind it. */
static void gather_trees(struct reaper *reaper, int64_t release, int64_t period,
			 struct row_ids *ids, struct calltree *tree)
{
	struct db *db = reaper->db;
	size_t max_nodes = reaper->expiry->period_tree_nodes;

	DB_EACH(row, db,
		"SELECT id FROM parts WHERE release = ? AND kind = ? AND period >= ? AND period < ?",
		INT(release), INT(PART_GRAIN_TREE), INT(period),
		INT(period + layout_period_s(db->layout))) {
		AUTO_CLEAR(part_list) struct part_list parts = {};

		*LIST_ADD(ids) = rows_int(&row, 0);
		if (db_load_part(db, rows_int(&row, 0), &parts))
			merge_add_tree(parts.items, tree);
		/* The rest make another part, and compaction merges the two. */
		if (tree->nodes.count > 8 * max_nodes)
			break;
	}
}

/* Rolls up the oldest grain trees of one release. Returns how many they were. */
static int roll_up_some(struct reaper *reaper)
{
	struct db *db = reaper->db;
	struct compaction bounds = { .grain_tree_nodes = reaper->expiry->period_tree_nodes };
	AUTO(calltree) struct calltree *tree = calltree_new();
	AUTO_CLEAR(part_list) struct part_list rolled = {};
	AUTO_CLEAR(row_ids) struct row_ids ids = {};
	int64_t release = 0, period = 0;

	db_begin(db, DB_READ);
	DB_EACH(row, db, "SELECT release, period FROM parts WHERE kind = ? AND period < ? LIMIT 1",
		INT(PART_GRAIN_TREE), INT(reaper->detail_before)) {
		release = rows_int(&row, 0);
		period = timestamp_floor(rows_int(&row, 1), layout_period_s(db->layout));
		gather_trees(reaper, release, period, &ids, tree);
	}

	int err = db_end(db, reaper->error);
	if (err || !ids.count)
		return err;
	tree_fold_add_part(&rolled, PART_LONG_TREE, period, tree, &bounds);
	err = db_replace(db, &ids, db_delete_part, release, &rolled, reaper->error);
	return err ? err : (int)ids.count;
}

static int delete_parts(struct reaper *reaper)
{
	const struct {
		enum part_kind kind;
		int64_t before;
	} horizons[] = {
		{ PART_STEP_TREE, reaper->detail_before },
		{ PART_STEP_TILE, reaper->detail_before },
		{ PART_HOST_TILE, reaper->detail_before },
		{ PART_GRAIN_TREE, reaper->all_before },
		{ PART_LONG_TREE, reaper->all_before },
		{ PART_GRAIN_TILE, reaper->all_before },
	};
	int err = 0;

	for (size_t i = 0; !err && !is_stopped(reaper) && i < ARRAY_SIZE(horizons); i++)
		err = db_delete_parts(reaper->db, horizons[i].kind, horizons[i].before,
				      reaper->expiry->stop, reaper->error);
	return err;
}

/* sql deletes up to ?2 rows that are older than ?1. */
static int delete_rows(struct reaper *reaper, const char *sql, int64_t before, int64_t at_once)
{
	for (;;) {
		db_begin(reaper->db, DB_REARRANGE);

		int64_t deleted = db_run(reaper->db, sql, INT(before), INT(at_once));
		int err = db_end(reaper->db, reaper->error);
		if (err || deleted < at_once || is_stopped(reaper))
			return err;
		db_yield();
	}
}

static int delete_catalog(struct reaper *reaper)
{
	int64_t unused_before = timestamp_floor(reaper->all_before, DAY_S);
	const struct {
		const char *sql;
		int64_t before, at_once;
	} steps[] = {
		{ "DELETE FROM slices WHERE id IN (SELECT id FROM slices WHERE start < ? LIMIT ?)",
		  reaper->all_before, 256 },
		{ "DELETE FROM windows WHERE (start, id_hash) IN"
		  " (SELECT start, id_hash FROM windows WHERE start < ? LIMIT ?)",
		  reaper->all_before, ROWS_AT_ONCE },
		{ "DELETE FROM windows WHERE (start, id_hash) IN"
		  " (SELECT start, id_hash FROM windows WHERE start < ? AND is_live LIMIT ?)",
		  reaper->expiry->live_ids_before, ROWS_AT_ONCE },
		{ "DELETE FROM hosts WHERE name IN (SELECT name FROM hosts WHERE last_seen < ? LIMIT ?)",
		  reaper->detail_before, ROWS_AT_ONCE },
		{ "DELETE FROM symbols WHERE build_id IN (SELECT build_id FROM symbols"
		  " JOIN symbol_uses USING (build_id) WHERE last_day < ? LIMIT ?)",
		  unused_before, 1 },
		{ "DELETE FROM symbol_uses WHERE build_id IN"
		  " (SELECT build_id FROM symbol_uses WHERE last_day < ? LIMIT ?)",
		  unused_before, ROWS_AT_ONCE },
		{ "DELETE FROM renames WHERE old IN (SELECT old FROM renames"
		  " JOIN functions ON id = old WHERE last_day < ? LIMIT ?)",
		  unused_before, ROWS_AT_ONCE },
		{ "DELETE FROM functions WHERE id IN (SELECT id FROM functions"
		  " WHERE last_day < ? AND id NOT IN (SELECT new FROM renames) LIMIT ?)",
		  unused_before, ROWS_AT_ONCE },
	};
	int err = 0;

	for (size_t i = 0; !err && !is_stopped(reaper) && i < ARRAY_SIZE(steps); i++)
		err = delete_rows(reaper, steps[i].sql, steps[i].before, steps[i].at_once);
	return err;
}

static int shrink_file(struct reaper *reaper)
{
	struct db *db = reaper->db;

	for (;;) {
		db_begin(db, DB_REARRANGE);

		int64_t free_pages = db_get(db, "PRAGMA freelist_count");
		bool has_spare = free_pages > MIN(KEPT_FREE_PAGES,
						  db_get(db, "PRAGMA page_count") / KEPT_FREE_PART);
		if (has_spare)
			db_run(db, "PRAGMA incremental_vacuum(512)");
		/* A file that was vacuumed by hand may have lost the ability. */
		has_spare &= db_get(db, "PRAGMA freelist_count") < free_pages;

		int err = db_end(db, reaper->error);
		if (err || !has_spare || is_stopped(reaper)) {
			db_checkpoint(db);
			return err;
		}
		db_yield();
	}
}

int sqlite_expire(struct db *db, const struct expiry *expiry, struct error *error)
{
	int64_t period_s = layout_period_s(db->layout);
	int64_t all_before = timestamp_floor(MAX(expiry->all_before, 0), period_s);
	struct reaper reaper = { db, expiry,
				 timestamp_floor(MAX(expiry->detail_before, all_before), period_s),
				 all_before, error };

	int err = mark_detail(&reaper);
	if (!err)
		err = delete_parts(&reaper);
	if (err)
		return err;
	while (!is_stopped(&reaper) && (err = roll_up_some(&reaper)) > 0)
		continue;
	if (err >= 0)
		err = delete_catalog(&reaper);
	return err ? err : shrink_file(&reaper);
}
