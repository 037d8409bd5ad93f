/* Every read adds up the parts and the slices that are not compacted yet. */
#include "base/timestamp.h"
#include "store/parts/scan.h"
#include "store/sqlite/tables.h"

/* The id, service and name of each release that may have samples in a span. */
#define EACH_RELEASE(row, db, query, span)                                                \
	DB_EACH(row, db,                                                                  \
		"SELECT r.id, s.name, r.name FROM services s CROSS JOIN releases r"       \
		" ON r.service = s.id WHERE last_seen > ?3 AND first_seen < ?4"           \
		" AND" SQL_IS_OR_ANY("s.name", "?1") "AND" SQL_IS_OR_ANY("r.name", "?2"), \
		TEXT((query)->service), TEXT((query)->release), INT((span).from), INT((span).to))

#define SQL_SLICES_IN_SPAN " FROM slices WHERE release = ? AND start >= ? AND start < ?"

struct detail_marks db_read_marks(struct db *db)
{
	return (struct detail_marks){ db_get(db, "SELECT step_stacks_since FROM store"),
				      db_get(db, "SELECT detail_since FROM store") };
}

static void scan_slices(struct db *db, struct scan *scan, int64_t release, struct span span)
{
	const char *sql = scan->visitor->function ?
				  "SELECT " SQL_SLICE_CELL ", id, tree" SQL_SLICES_IN_SPAN
				  " AND (panel_host NOT NULL OR NOT ?)" :
				  "SELECT " SQL_SLICE_CELL ", id, NULL" SQL_SLICES_IN_SPAN
				  " AND (panel_host NOT NULL OR NOT ?)";

	DB_EACH(row, db, sql, INT(release), INT(span.from), INT(span.to), INT(scan->by_host))
		if (scan_slice(scan, db_slice_cell(&row), rows_bytes(&row, SLICE_CELL_COLUMNS + 1)))
			db_fail_damaged(db, "slice", rows_int(&row, SLICE_CELL_COLUMNS));
}

static void scan_all_chunks(struct db *db, struct scan *scan, int64_t part)
{
	DB_EACH(row, db, "SELECT bytes FROM chunks WHERE part = ?", INT(part))
		if (scan_chunk(scan, rows_bytes(&row, 0)))
			db_fail_damaged(db, "part", part);
}

static void scan_wanted_chunks(struct db *db, struct scan *scan, int64_t part)
{
	int64_t previous = 0;

	LIST_EACH(function, &scan->wanted) {
		DB_EACH(row, db,
			"SELECT rowid, bytes FROM chunks WHERE part = ? AND first_function <= ?"
			" ORDER BY first_function DESC LIMIT 1",
			INT(part), INT(db_chunk_key(*function))) {
			if (rows_int(&row, 0) != previous && scan_chunk(scan, rows_bytes(&row, 1)))
				db_fail_damaged(db, "part", part);
			previous = rows_int(&row, 0);
		}
	}
}

static void scan_tiles(struct db *db, struct scan *scan, int64_t release, enum part_kind kind,
		       struct span span)
{
	if (span.from >= span.to)
		return;
	DB_EACH(row, db,
		"SELECT id, head FROM parts INDEXED BY parts_by_release"
		" WHERE release = ? AND kind = ? AND period >= ? AND period < ?",
		INT(release), INT(kind),
		INT(timestamp_floor(span.from, part_period_s(kind, db->layout))), INT(span.to)) {
		int64_t part = rows_int(&row, 0);
		int has_rows = scan_begin_tile(scan, rows_bytes(&row, 1), span.from, span.to);

		if (has_rows < 0)
			db_fail_damaged(db, "part", part);
		if (has_rows <= 0)
			continue;
		(scan->has_filter ? scan_wanted_chunks : scan_all_chunks)(db, scan, part);
		scan_end_tile(scan);
	}
}

int sqlite_scan_sums(struct db *db, const struct sums_query *query,
		     const struct sums_visitor *visitor, struct error *error)
{
	AUTO_CLEAR(scan) struct scan scan;

	db_begin(db, DB_READ);
	scan_init(&scan, query, visitor, db_renames(db));

	struct sums_plan plan = plan_sums(query, db->layout, db_read_marks(db));
	struct span both = { MIN(plan.coarse.from, plan.fine.from),
			     MAX(plan.coarse.to, plan.fine.to) };

	EACH_RELEASE(row, db, query, both) {
		int64_t release = rows_int(&row, 0);

		scan.service = rows_text(&row, 1);
		scan.release = rows_text(&row, 2);
		scan_tiles(db, &scan, release, PART_GRAIN_TILE, plan.coarse);
		scan_slices(db, &scan, release, plan.coarse);
		scan_tiles(db, &scan, release, plan.fine_kind, plan.fine);
		scan_slices(db, &scan, release, plan.fine);
	}
	return db_end(db, error);
}

struct stack_reader {
	struct db *db;
	const struct renames *renames;
	struct calltree *out;
	struct flat_tree scratch;
};

static void read_trees(struct stack_reader *reader, int64_t release, enum part_kind kind,
		       int64_t from, int64_t to)
{
	DB_EACH(row, reader->db,
		"SELECT id, bytes FROM parts INDEXED BY parts_by_release CROSS JOIN chunks"
		" ON part = id WHERE release = ? AND kind = ? AND period >= ? AND period < ?",
		INT(release), INT(kind), INT(from), INT(to))
		if (scan_tree(&reader->scratch, rows_bytes(&row, 1), reader->renames, reader->out))
			db_fail_damaged(reader->db, "part", rows_int(&row, 0));
}

static void read_release(struct stack_reader *reader, int64_t release, struct stacks_plan plan)
{
	struct db *db = reader->db;
	struct span span = plan.all;

	read_trees(reader, release, PART_STEP_TREE, span.from, plan.grains.from);
	read_trees(reader, release, PART_LONG_TREE, plan.grains.from, plan.grains.to);
	read_trees(reader, release, PART_GRAIN_TREE, plan.grains.from, plan.grains.to);
	read_trees(reader, release, PART_STEP_TREE, plan.grains.to, span.to);
	DB_EACH(row, db, "SELECT id, tree" SQL_SLICES_IN_SPAN, INT(release), INT(span.from),
		INT(span.to))
		if (scan_tree(&reader->scratch, rows_bytes(&row, 1), reader->renames, reader->out))
			db_fail_damaged(db, "slice", rows_int(&row, 0));
}

int sqlite_read_stacks(struct db *db, const struct stacks_query *query, struct calltree *tree,
		       struct error *error)
{
	if (query->from >= query->to)
		return 0;
	db_begin(db, DB_READ);

	struct stack_reader reader = { db, renames_unless(query->as_stored, db_renames(db)), tree };
	struct stacks_plan plan = plan_stacks(query, db->layout, db_read_marks(db));

	EACH_RELEASE(row, db, query, plan.all)
		read_release(&reader, rows_int(&row, 0), plan);
	flat_tree_clear(&reader.scratch);
	return db_end(db, error);
}
