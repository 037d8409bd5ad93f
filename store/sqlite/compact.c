/*
 * Each piece of work reads its input, computes without holding the write lock, and then swaps the
 * input for the result in one transaction. If the input is gone by then, the result is dropped.
 */
#include "base/timestamp.h"
#include "store/parts/fold.h"
#include "store/parts/merge.h"
#include "store/sqlite/tables.h"

/* A period's windows have been folded this many steps after its end, apart from spooled ones. */
#define SETTLING_STEPS 6

struct compactor {
	struct db *db;
	const struct compaction *compaction;
	int64_t last_slice; /* later ones are left for the next run, so that this one ends */
	struct error *error;
	struct error damage; /* what is damaged stays as it is, and the work goes on around it */
};

static bool is_stopped(const struct compactor *compactor)
{
	return compactor->compaction->stop && *compactor->compaction->stop;
}

static void note_damage(struct compactor *compactor, const char *what, int64_t id)
{
	error_format(&compactor->damage, "%s %lld in %s is damaged; run `stackshift check`", what,
		     (long long)id, compactor->db->location);
}

struct slice_position {
	int64_t start, id;
};

/* Folds the next slices after `position`, and moves it. Returns how many there were. */
static int fold_some(struct compactor *compactor, int64_t release, struct slice_position *position)
{
	struct db *db = compactor->db;
	AUTO(fold) struct fold *fold = fold_new(db->layout, compactor->compaction);
	AUTO_CLEAR(part_list) struct part_list parts = {};
	AUTO_CLEAR(row_ids) struct row_ids ids = {};

	db_begin(db, DB_READ);
	DB_EACH(row, db,
		"SELECT " SQL_SLICE_CELL ", id, tree, checksum FROM slices"
		" INDEXED BY slices_by_time"
		" WHERE release = ? AND (start, id) > (?, ?) AND id <= ? ORDER BY start, id",
		INT(release), INT(position->start), INT(position->id), INT(compactor->last_slice)) {
		struct cell cell = db_slice_cell(&row);
		struct buf tree = rows_bytes(&row, SLICE_CELL_COLUMNS + 1);

		if (!fold_accepts(fold, cell.start))
			break;
		*position = (struct slice_position){ cell.start,
						     rows_int(&row, SLICE_CELL_COLUMNS) };
		if (db_tree_checksum(tree) != rows_int(&row, SLICE_CELL_COLUMNS + 2) ||
		    fold_add(fold, &cell, tree.data, tree.size))
			note_damage(compactor, "slice", position->id);
		else
			*LIST_ADD(&ids) = position->id;
	}

	int err = db_end(db, compactor->error);
	if (err || !ids.count)
		return err;
	fold_finish(fold, &parts);
	err = db_replace(db, &ids, db_delete_slice, release, &parts, compactor->error);
	return err ? err : (int)ids.count;
}

static int fold_slices(struct compactor *compactor)
{
	struct db *db = compactor->db;
	AUTO_CLEAR(row_ids) struct row_ids releases = {};

	db_begin(db, DB_READ);
	compactor->last_slice = db_get(db, "SELECT max(id) FROM slices");
	DB_EACH(row, db,
		"SELECT release FROM slices GROUP BY release"
		" HAVING count(*) >= ? OR min(start) < ?",
		INT(compactor->compaction->batch_slices),
		INT(compactor->compaction->overdue_before))
		*LIST_ADD(&releases) = rows_int(&row, 0);

	int err = db_end(db, compactor->error);
	for (size_t i = 0; !err && i < releases.count; i++) {
		struct slice_position position = { INT64_MIN };

		while (!is_stopped(compactor) &&
		       (err = fold_some(compactor, releases.items[i], &position)) > 0)
			continue;
		err = MIN(err, 0);
	}
	return err;
}

struct period {
	int64_t release, start;
	enum part_kind kind;
};

static void choose_parts(struct compactor *compactor, const struct period *period,
			 struct row_ids *ids)
{
	struct db *db = compactor->db;
	int64_t settled = period->start + part_period_s(period->kind, db->layout) +
			  SETTLING_STEPS * db->layout.step_s;
	LIST(uint64_t) sizes = {};

	DB_EACH(row, db,
		"SELECT id, size FROM parts WHERE release = ? AND kind = ? AND period = ?"
		" ORDER BY size",
		INT(period->release), INT(period->kind), INT(period->start)) {
		*LIST_ADD(ids) = rows_int(&row, 0);
		*LIST_ADD(&sizes) = (uint64_t)rows_int(&row, 1);
	}
	ids->count = merge_choose(sizes.items, sizes.count, compactor->compaction->now < settled);
	free(sizes.items);
}

/* Returns the number of parts that were merged. */
static int merge_some(struct compactor *compactor, const struct period *period)
{
	struct db *db = compactor->db;
	AUTO_CLEAR(part_list) struct part_list parts = {};
	AUTO_CLEAR(part_list) struct part_list merged = {};
	AUTO_CLEAR(row_ids) struct row_ids ids = {};

	db_begin(db, DB_READ);
	choose_parts(compactor, period, &ids);
	LIST_EACH(id, &ids) {
		if (db_load_part(db, *id, &parts))
			continue;
		note_damage(compactor, "part", *id);
		ids.count = 0;
	}

	int err = db_end(db, compactor->error);
	if (err || !ids.items || !ids.count)
		return err;
	if (merge_parts(&parts, db->layout, compactor->compaction, &merged)) {
		note_damage(compactor, "a part beside", ids.items[0]);
		return 0;
	}
	err = db_replace(db, &ids, db_delete_part, period->release, &merged, compactor->error);
	return err ? err : (int)ids.count;
}

static int merge_periods(struct compactor *compactor)
{
	struct db *db = compactor->db;
	LIST(struct period) periods = {};

	db_begin(db, DB_READ);
	DB_EACH(row, db, "SELECT release, period, kind FROM unmerged")
		*LIST_ADD(&periods) = (struct period){ rows_int(&row, 0), rows_int(&row, 1),
						       (enum part_kind)rows_int(&row, 2) };

	int err = db_end(db, compactor->error);
	for (size_t i = 0; !err && i < periods.count; i++) {
		while (!is_stopped(compactor) &&
		       (err = merge_some(compactor, &periods.items[i])) > 0)
			continue;
		err = MIN(err, 0);
	}
	free(periods.items);
	if (err || !periods.count)
		return err;
	db_begin(db, DB_REARRANGE);
	db_run(db, "DELETE FROM unmerged AS u WHERE 2 > (SELECT count(*) FROM parts p"
		   " WHERE p.release = u.release AND p.kind = u.kind AND p.period = u.period)");
	return db_end(db, compactor->error);
}

/* The grain's trees hold the same stacks. Readers turn to those before any step tree goes. */
static int drop_step_trees(struct compactor *compactor)
{
	struct db *db = compactor->db;
	int64_t since = compactor->compaction->step_stacks_since;

	db_begin(db, DB_REARRANGE);
	db_run(db, "UPDATE store SET step_stacks_since = ?1 WHERE step_stacks_since < ?1",
	       INT(since));
	/* A clock that was ahead left the mark in the future, but dropped nothing past the data. */
	db_run(db,
	       "UPDATE store SET step_stacks_since = min(step_stacks_since, max(?1,"
	       " (SELECT coalesce(max(last_seen), 0) FROM releases))) WHERE step_stacks_since > ?1",
	       INT(MAX(since, compactor->compaction->now)));
	return db_end(db, compactor->error) ?:
		       db_delete_parts(db, PART_STEP_TREE, since, compactor->compaction->stop,
				       compactor->error);
}

int sqlite_compact(struct db *db, const struct compaction *compaction, struct error *error)
{
	struct compactor compactor = { db, compaction, .error = error };

	int err = drop_step_trees(&compactor);
	if (!err)
		err = fold_slices(&compactor);
	if (!err)
		err = merge_periods(&compactor);
	if (!err && *compactor.damage.text)
		return error_set(error, -EUCLEAN, "%s", compactor.damage.text);
	return err;
}
