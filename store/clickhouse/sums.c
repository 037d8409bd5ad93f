/*
 * A scan reads the cells first, pending and folded apart. Then, for each batch of one service's
 * cells, ClickHouse gathers every function's sums into a row.
 */
#include "base/timestamp.h"
#include "store/clickhouse/totals.h"
#include "store/clickhouse/view.h"

/* A batch ends with the block in which it reaches this. These bound the server's memory. */
#define BATCH_CELLS 256
#define BATCH_CELLS_OF_ONE_FUNCTION 32768

struct scan {
	struct ch *ch;
	const struct sums_query *query;
	const struct sums_visitor *visitor;
	const struct renames *renames;
	struct id_list wanted; /* the stored ids that the query asks for */
	enum part_kind kind;
	bool is_pending;

	/* The present batch. */
	LIST(struct cell) cells;
	struct idmap positions; /* by the sum of series and time */
	struct strtab texts;
	struct idmap known_folds;
	struct id_list folds;
	uint64_t service_id;
	struct span span;
};

static void empty_batch(struct scan *scan)
{
	scan->cells.count = scan->folds.count = 0;
	idmap_clear(&scan->positions);
	idmap_clear(&scan->known_folds);
	strtab_clear(&scan->texts);
}

static const char *release_condition(const struct scan *scan)
{
	const char *release = scan->query->release;

	return release ?
		       ch_format(scan->ch, " AND release_name = %s", ch_quote(scan->ch, release)) :
		       "";
}

/* Each gives function_id, series, step, inclusive_ns and self_ns. */
static const char *pending_points(struct scan *scan)
{
	struct ch *ch = scan->ch;
	const char *slices = ch_view_pending(ch,
					     ch_scope(ch, scan->cells.items->service, scan->span));

	return ch_total_sums(ch, scan->kind, scan->query->function ? &scan->wanted : NULL,
			     ch_format(ch, "%s%s", slices ?: "1 = 0", release_condition(scan)));
}

static const char *folded_condition(struct scan *scan)
{
	struct ch *ch = scan->ch;
	struct span span = scan->span;
	const char *release = scan->kind == PART_HOST_TILE ? NULL : scan->query->release;

	return ch_format(
		ch,
		"kind = %d AND period_s >= %ld AND period_s < %ld AND service_id = %lu"
		" AND block_s >= %ld AND block_s < %ld AND time_s >= %ld AND time_s < %ld AND %s"
		" AND %s AND %s",
		scan->kind, timestamp_floor(span.from, layout_period_s(ch->layout)), span.to,
		scan->service_id, timestamp_floor(span.from, part_period_s(scan->kind, ch->layout)),
		span.to, span.from, span.to,
		ch_in_ids(ch, "fold", scan->folds.items, scan->folds.count),
		scan->query->function ?
			ch_in_ids(ch, "function_id", scan->wanted.items, scan->wanted.count) :
			"1 = 1",
		release ? ch_format(ch, "series_id = %lu", ch_name_id(release)) : "1 = 1");
}

#define GATHER(series, time)                                         \
	"SELECT function_id, groupArray(" series " + toUInt64(" time \
	")), groupArray(inclusive_ns),"                              \
	" groupArray(self_ns) FROM "

static struct ch_rows select_functions(struct scan *scan)
{
	if (scan->is_pending)
		return ch_select(scan->ch, CH_WIDE,
				 GATHER("series", "step") "(%s) GROUP BY function_id",
				 pending_points(scan));
	return ch_select(scan->ch, 0,
			 GATHER("series_id", "time_s") "sums WHERE %s GROUP BY function_id",
			 folded_condition(scan));
}

static void pass_functions(struct scan *scan, struct renamed_batch *batch)
{
	size_t count = scan->cells.count;
	AUTO_FREE uint64_t *sums = xcalloc(2 * count, sizeof(*sums));
	AUTO_CLEAR(ch_rows) struct ch_rows row = select_functions(scan);

	while (ch_next(scan->ch, &row)) {
		uint64_t function = ch_u64(&row), any = 0;
		struct cursor places = ch_array(&row), inclusive = ch_array(&row);
		struct cursor self = ch_array(&row);

		memset(sums, 0, 2 * count * sizeof(*sums));
		while (cursor_left(&places)) {
			uint32_t at = idmap_get(&scan->positions, cursor_u64(&places));
			uint64_t inclusive_ns = cursor_u64(&inclusive), self_ns = cursor_u64(&self);

			if (at == IDMAP_NONE)
				continue;
			any |= sums[at] += inclusive_ns;
			sums[count + at] += self_ns;
		}
		if (any)
			renamed_batch_add(batch, function, sums, sums + count);
	}
}

static void pass_batch(struct scan *scan)
{
	if (!scan->cells.count || scan->ch->err)
		return;

	struct renamed_batch batch = renamed_batch_begin(scan->renames, scan->visitor,
							 scan->cells.items, scan->cells.count);
	if (scan->visitor->function && (!scan->query->function || scan->wanted.count))
		pass_functions(scan, &batch);
	renamed_batch_end(&batch);
	empty_batch(scan);
}

static bool ends_batch(const struct scan *scan, uint64_t service_id, int64_t time)
{
	int64_t block_s = part_period_s(scan->kind, scan->ch->layout);

	if (!scan->visitor->function)
		return scan->cells.count >= BATCH_CELLS;
	return service_id != scan->service_id ||
	       (scan->cells.count >=
			(scan->query->function ? BATCH_CELLS_OF_ONE_FUNCTION : BATCH_CELLS) &&
		timestamp_floor(time, block_s) >= scan->span.to);
}

static struct cell read_cell(struct scan *scan, struct ch_rows *row)
{
	struct cell cell = { strtab_keep(&scan->texts, ch_text(row)) };

	cell.release = strtab_keep(&scan->texts, ch_text(row));
	cell.host = strtab_keep(&scan->texts, ch_text(row));
	cell.host = scan->kind == PART_HOST_TILE ? cell.host : NULL;
	cell.start = ch_i64(row);
	cell.end = ch_i64(row);
	cell.longest_s = ch_i64(row);
	cell.host_seconds = ch_u64(row);
	cell.cpu_ns = ch_u64(row);
	cell.samples = ch_u64(row);
	cell.truncated_ns = ch_u64(row);
	cell.unnamed_ns = ch_u64(row);
	return cell;
}

/* From a row of service_id, fold and CH_CELL_COLUMNS. */
static void add_cell(struct scan *scan, struct ch_rows *row)
{
	uint64_t service_id = ch_u64(row), fold = ch_u64(row), series = ch_u64(row);
	int64_t time = ch_i64(row);

	if (ends_batch(scan, service_id, time))
		pass_batch(scan);

	struct cell cell = read_cell(scan, row);
	uint32_t next = (uint32_t)scan->cells.count, next_fold = (uint32_t)scan->folds.count;
	/* Where only cells are wanted, a batch mixes services and needs no places. */
	uint32_t at = scan->visitor->function ?
			      idmap_add(&scan->positions, series + (uint64_t)time, next) :
			      next;
	if (at == next)
		*LIST_ADD(&scan->cells) = cell;
	else
		cell_merge(&scan->cells.items[at], &cell);
	if (idmap_add(&scan->known_folds, fold, next_fold) == next_fold)
		*LIST_ADD(&scan->folds) = fold;
	scan->service_id = service_id;
	scan->span.from = next ? scan->span.from : time;
	scan->span.to = time + part_step_s(scan->kind, scan->ch->layout);
}

static void scan_kind(struct scan *scan, enum part_kind kind, struct span span)
{
	struct ch *ch = scan->ch;
	bool needs_order = scan->visitor->function;

	if (span.from >= span.to)
		return;

	struct scope scope = ch_scope(ch, scan->query->service, span);
	const char *slices = ch_view_pending(ch, scope);
	scan->kind = kind;
	scan->is_pending = true;
	if (slices)
		CH_EACH(row, ch, 0, "%s%s",
			ch_total_cells(ch, kind, "service_id, toUInt64(0)",
				       ch_format(ch, "%s%s", slices, release_condition(scan))),
			needs_order ? " ORDER BY service_id, step" : "")
			add_cell(scan, &row);
	pass_batch(scan);

	scan->is_pending = false;
	CH_EACH(row, ch, 0,
		"SELECT service_id, fold, " CH_CELL_COLUMNS " FROM cells WHERE kind = %d"
		" AND period_s >= %ld AND period_s < %ld AND %s AND time_s >= %ld AND time_s < %ld%s"
		" AND %s%s",
		kind, timestamp_floor(span.from, layout_period_s(ch->layout)), span.to,
		scope.services, span.from, span.to, release_condition(scan),
		ch_view_committed(ch, scope, "period_s"),
		needs_order ? " ORDER BY service_id, time_s" : "")
		add_cell(scan, &row);
	pass_batch(scan);
}

int ch_scan_sums(struct ch *ch, const struct sums_query *query, const struct sums_visitor *visitor,
		 struct error *error)
{
	ch_begin(ch, CH_SLOW);

	struct sums_plan plan = plan_sums(query, ch->layout, ch_view_take(ch)->detail);
	struct scan scan = { ch, query, visitor, renames_unless(query->as_stored, &ch->renames) };

	if (query->function)
		renames_find_stored(scan.renames, query->function, &scan.wanted);
	scan_kind(&scan, PART_GRAIN_TILE, plan.coarse);
	scan_kind(&scan, plan.fine_kind, plan.fine);
	empty_batch(&scan);
	free(scan.cells.items);
	free(scan.folds.items);
	free(scan.wanted.items);
	return ch_end(ch, error);
}
