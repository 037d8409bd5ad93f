/* Every read adds up the parts and the slices that are not compacted yet. */
#include "base/timestamp.h"
#include "store/parts/scan.h"
#include "store/sqlite/tables.h"

/* Beyond any window, and far enough from the ends of int64_t to calculate with. */
#define END_OF_TIME (INT64_C(1) << 48)

/* The windows that start in [from, to). */
struct span {
	int64_t from, to;
};

static int64_t round_down(int64_t time, int64_t step)
{
	return timestamp_floor(MIN(MAX(time, 0), END_OF_TIME), step);
}

static int64_t round_up(int64_t time, int64_t step)
{
	return timestamp_floor(MIN(MAX(time, 0), END_OF_TIME) + step - 1, step);
}

/* The id, service and name of each release that may have samples in a span. */
#define EACH_RELEASE(row, store, query, span)                                             \
	DB_EACH(row, store,                                                               \
		"SELECT r.id, s.name, r.name FROM services s CROSS JOIN releases r"       \
		" ON r.service = s.id WHERE last_seen > ?3 AND first_seen < ?4"           \
		" AND" SQL_IS_OR_ANY("s.name", "?1") "AND" SQL_IS_OR_ANY("r.name", "?2"), \
		TEXT((query)->service), TEXT((query)->release), INT((span).from), INT((span).to))

#define SQL_SLICES_IN_SPAN " FROM slices WHERE release = ? AND start >= ? AND start < ?"

static void scan_slices(struct store *store, struct scan *scan, int64_t release, struct span span)
{
	const char *sql = scan->visitor->function ?
				  "SELECT " SQL_SLICE_CELL ", id, tree" SQL_SLICES_IN_SPAN
				  " AND (panel_host NOT NULL OR NOT ?)" :
				  "SELECT " SQL_SLICE_CELL ", id, NULL" SQL_SLICES_IN_SPAN
				  " AND (panel_host NOT NULL OR NOT ?)";

	DB_EACH(row, store, sql, INT(release), INT(span.from), INT(span.to), INT(scan->by_host))
		if (scan_slice(scan, db_slice_cell(&row), rows_bytes(&row, SLICE_CELL_COLUMNS + 1)))
			db_fail_damaged(store, "slice", rows_int(&row, SLICE_CELL_COLUMNS));
}

static void scan_all_chunks(struct store *store, struct scan *scan, int64_t part)
{
	DB_EACH(row, store, "SELECT bytes FROM chunks WHERE part = ?", INT(part))
		if (scan_chunk(scan, rows_bytes(&row, 0)))
			db_fail_damaged(store, "part", part);
}

static void scan_wanted_chunks(struct store *store, struct scan *scan, int64_t part)
{
	int64_t previous = 0;

	LIST_EACH(function, &scan->wanted) {
		DB_EACH(row, store,
			"SELECT rowid, bytes FROM chunks WHERE part = ? AND first_function <= ?"
			" ORDER BY first_function DESC LIMIT 1",
			INT(part), INT(db_chunk_key(*function))) {
			if (rows_int(&row, 0) != previous && scan_chunk(scan, rows_bytes(&row, 1)))
				db_fail_damaged(store, "part", part);
			previous = rows_int(&row, 0);
		}
	}
}

static void scan_tiles(struct store *store, struct scan *scan, int64_t release, enum part_kind kind,
		       struct span span)
{
	if (span.from >= span.to)
		return;
	DB_EACH(row, store,
		"SELECT id, head FROM parts INDEXED BY parts_by_release"
		" WHERE release = ? AND kind = ? AND period >= ? AND period < ?",
		INT(release), INT(kind),
		INT(round_down(span.from, part_period_s(kind, store->layout))), INT(span.to)) {
		int64_t part = rows_int(&row, 0);
		int has_rows = scan_begin_tile(scan, rows_bytes(&row, 1), span.from, span.to);

		if (has_rows < 0)
			db_fail_damaged(store, "part", part);
		if (has_rows <= 0)
			continue;
		(scan->has_filter ? scan_wanted_chunks : scan_all_chunks)(store, scan, part);
		scan_end_tile(scan);
	}
}

int store_scan_sums(struct store *store, const struct sums_query *query,
		    const struct sums_visitor *visitor, struct error *error)
{
	enum part_kind kind = query->resolution == SUMS_BY_STEP ? PART_STEP_TILE : PART_HOST_TILE;
	int64_t step_s = part_step_s(kind, store->layout), grain_s = store->layout.grain_s;
	AUTO_CLEAR(scan) struct scan scan;

	db_begin(store, DB_READ);
	scan_init(&scan, query, visitor, db_renames(store));

	int64_t detail_since = query->resolution == SUMS_BY_GRAIN ?
				       round_up(END_OF_TIME, grain_s) :
				       db_get(store, "SELECT detail_since FROM store");
	struct span coarse = { round_up(query->from, grain_s),
			       MIN(round_up(query->to, grain_s), detail_since) };
	struct span fine = { MAX(round_up(query->from, step_s), detail_since),
			     round_up(query->to, step_s) };
	struct span both = { round_down(query->from, 1), round_up(query->to, grain_s) };

	EACH_RELEASE(row, store, query, both) {
		int64_t release = rows_int(&row, 0);

		scan.service = rows_text(&row, 1);
		scan.release = rows_text(&row, 2);
		if (!scan.by_host) {
			scan_tiles(store, &scan, release, PART_GRAIN_TILE, coarse);
			scan_slices(store, &scan, release, coarse);
		}
		scan_tiles(store, &scan, release, kind, fine);
		scan_slices(store, &scan, release, fine);
	}
	return db_end(store, error);
}

struct stack_reader {
	struct store *store;
	const struct renames *renames;
	struct calltree *out;
	struct flat_tree scratch;
};

static void read_trees(struct stack_reader *reader, int64_t release, enum part_kind kind,
		       int64_t from, int64_t to)
{
	DB_EACH(row, reader->store,
		"SELECT id, bytes FROM parts INDEXED BY parts_by_release CROSS JOIN chunks"
		" ON part = id WHERE release = ? AND kind = ? AND period >= ? AND period < ?",
		INT(release), INT(kind), INT(from), INT(to))
		if (scan_tree(&reader->scratch, rows_bytes(&row, 1), reader->renames, reader->out))
			db_fail_damaged(reader->store, "part", rows_int(&row, 0));
}

/* Whole grains come from their own trees, and the rest at either end from those of steps. */
static void read_release(struct stack_reader *reader, int64_t release, struct span span)
{
	struct store *store = reader->store;
	int64_t grains_from = MIN(round_up(span.from, store->layout.grain_s), span.to);
	int64_t grains_to = MAX(round_down(span.to, store->layout.grain_s), grains_from);

	read_trees(reader, release, PART_STEP_TREE, span.from, grains_from);
	read_trees(reader, release, PART_LONG_TREE, grains_from, grains_to);
	read_trees(reader, release, PART_GRAIN_TREE, grains_from, grains_to);
	read_trees(reader, release, PART_STEP_TREE, grains_to, span.to);
	DB_EACH(row, store, "SELECT id, tree" SQL_SLICES_IN_SPAN, INT(release), INT(span.from),
		INT(span.to))
		if (scan_tree(&reader->scratch, rows_bytes(&row, 1), reader->renames, reader->out))
			db_fail_damaged(store, "slice", rows_int(&row, 0));
}

/* The step at which the stacks of that time are kept. */
static int64_t stacks_step_s(struct store *store, int64_t time)
{
	struct store_layout layout = store->layout;

	if (time < db_get(store, "SELECT detail_since FROM store"))
		return part_period_s(PART_LONG_TREE, layout);
	if (time < round_up(db_get(store, "SELECT step_stacks_since FROM store"), layout.grain_s))
		return layout.grain_s;
	return layout.step_s;
}

int store_read_stacks(struct store *store, const struct stacks_query *query, struct calltree *tree,
		      struct error *error)
{
	if (query->from >= query->to)
		return 0;
	db_begin(store, DB_READ);

	struct stack_reader reader = { store, db_renames(store), tree };
	struct span span = { round_down(query->from, stacks_step_s(store, query->from)),
			     round_up(query->to, stacks_step_s(store, query->to)) };

	EACH_RELEASE(row, store, query, span)
		read_release(&reader, rows_int(&row, 0), span);
	flat_tree_clear(&reader.scratch);
	return db_end(store, error);
}
