#include "store/clickhouse/fold.h"

#include "base/timestamp.h"
#include "store/clickhouse/totals.h"
#include "store/clickhouse/trees.h"
#include "store/parts/merge.h"
#include "store/parts/tree_fold.h"

struct fold {
	struct ch *ch;
	uint64_t service_id, stamp;
	int64_t period;
	bool has_detail;
	struct compaction compaction;

	struct id_list slices;
	struct span span;
	const char *condition; /* on those slices */
	struct buf coverage;   /* rows of `folded` */
	/* What the rows must add up to. These wrap. */
	uint64_t cells_ns, sums_checksum, tree_bytes;
};

uint64_t ch_read_head(struct ch *ch, uint64_t service_id, int64_t period, struct id_list *folds)
{
	uint64_t stamp = 0;

	CH_EACH(row, ch, 0,
		"SELECT stamp, folds FROM heads WHERE service_id = %lu AND period_s = %ld"
		" ORDER BY stamp DESC LIMIT 1",
		service_id, period) {
		stamp = ch_u64(&row);
		for (struct cursor ids = ch_array(&row); cursor_left(&ids);)
			*LIST_ADD(folds) = cursor_u64(&ids);
	}
	return stamp;
}

void ch_write_head(struct ch *ch, uint64_t service_id, int64_t period, uint64_t stamp,
		   const struct id_list *folds)
{
	AUTO_CLEAR(buf) struct buf row = {};

	ch_add_numbers(&row, period, service_id, stamp);
	ch_add_array(&row, folds->items, folds->count);
	ch_insert(ch, 0, "heads (period_s, service_id, stamp, folds)", &row);
}

static void add_slice(struct fold *fold, struct ch_rows *row)
{
	uint64_t id = *LIST_ADD(&fold->slices) = ch_u64(row);
	int64_t start = ch_i64(row);
	uint64_t cpu_ns = ch_u64(row), checksum = ch_u64(row), is_seated = ch_u64(row) != 0;
	uint64_t copies = fold->has_detail ? 2 + is_seated : 1;

	fold->span = (struct span){ fold->slices.count > 1 ? fold->span.from : start, start + 1 };
	fold->cells_ns += copies * cpu_ns;
	fold->sums_checksum += copies * checksum;
	ch_add_numbers(&fold->coverage, timestamp_floor(ch_stamp_time(fold->stamp), DAY_S),
		       timestamp_floor(start, fold->ch->layout.grain_s), fold->service_id, id,
		       fold->stamp);
}

static void choose_slices(struct fold *fold, struct span span, const struct id_list *earlier)
{
	struct ch *ch = fold->ch;
	struct scope scope = { ch_format(ch, "service_id = %lu", fold->service_id), span };
	const char *pending =
		ch_view_unfolded(ch, scope,
				 ch_format(ch, "%s AND %s", ch_view_kept(ch, "grain_s", "fold"),
					   ch_in_ids(ch, "fold", earlier->items, earlier->count)));

	if (!pending)
		return;
	CH_EACH(row, ch, 0,
		"SELECT slice_id, start_s, cpu_ns, checksum, seat_id FROM slices FINAL WHERE %s"
		" ORDER BY start_s LIMIT %d",
		pending, CH_FOLD_SLICES)
		add_slice(fold, &row);
	fold->condition =
		ch_format(ch, "%s AND start_s >= %ld AND start_s < %ld AND %s", scope.services,
			  fold->span.from, fold->span.to,
			  ch_in_ids(ch, "slice_id", fold->slices.items, fold->slices.count));
}

static void write_tile(struct fold *fold, enum part_kind kind)
{
	struct ch *ch = fold->ch;
	int64_t block_s = part_period_s(kind, ch->layout);
	const char *leading =
		ch_format(ch,
			  "toUInt8(%d) AS c1, toInt64(%ld) AS c2, toUInt64(%lu) AS c3,"
			  " toUInt64(%lu) AS c4",
			  kind, fold->period, fold->service_id, fold->stamp);

	ch_insert_select(ch, CH_CELLS_TABLE, "%s",
			 ch_total_cells(ch, kind, leading, fold->condition));
	ch_insert_select(ch, CH_SUMS_TABLE,
			 "SELECT %s, toInt64(intDiv(step, %ld) * %ld), function_id, series, step,"
			 " inclusive_ns, self_ns FROM (%s)",
			 leading, block_s, block_s, ch_total_sums(ch, kind, NULL, fold->condition));
}

/* The trees of one release after the other, as rows. */
struct tree_writer {
	struct fold *fold;
	uint64_t release_id;
	struct tree_fold open;
	struct part_list closed;
	struct buf step_rows, other_rows;
};

static void tree_writer_clear(struct tree_writer *writer)
{
	tree_fold_clear(&writer->open);
	part_list_clear(&writer->closed);
	buf_clear(&writer->step_rows);
	buf_clear(&writer->other_rows);
}

/* Where the detail has expired, nothing is added to what is about to be dropped. */
static void add_tree(struct tree_writer *writer, const struct part *part)
{
	struct fold *fold = writer->fold;
	struct tree_row row = { fold->has_detail ? part->kind : PART_LONG_TREE,
				fold->service_id,
				fold->stamp,
				writer->release_id,
				fold->has_detail ? part->period : fold->period,
				.tree = part->chunks.items->bytes };

	ch_add_tree(fold->ch, row.kind == PART_STEP_TREE ? &writer->step_rows : &writer->other_rows,
		    &row);
	fold->tree_bytes += row.tree.size;
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return COMPARE(a->kind, b->kind) ?: COMPARE(a->period, b->period);
}

/* A period whose stacks did not fit into memory at once has several trees, which become one. */
static void end_release(struct tree_writer *writer)
{
	struct part_list *closed = &writer->closed;

	tree_fold_finish(&writer->open, closed);
	mem_sort(closed->items, closed->count, sizeof(*closed->items), compare_parts);
	for (size_t first = 0, end = 0; first < closed->count; first = end) {
		AUTO_CLEAR(part_list) struct part_list merged = {};

		while (end < closed->count &&
		       !compare_parts(&closed->items[first], &closed->items[end]))
			end++;
		if (end - first > 1 &&
		    merge_parts(&(struct part_list){ closed->items + first, end - first },
				writer->open.layout, writer->open.compaction, &merged))
			ch_fail(writer->fold->ch, -EUCLEAN, "the trees of a fold cannot be merged");
		add_tree(writer, merged.count ? merged.items : &closed->items[first]);
	}
	part_list_clear(closed);
}

static void write_trees(struct fold *fold)
{
	struct ch *ch = fold->ch;
	AUTO_CLEAR(tree_writer)
	struct tree_writer writer = { fold, .open = { ch->layout, &fold->compaction } };
	AUTO_CLEAR(flat_tree) struct flat_tree flat = {};
	size_t count = 0;

	CH_EACH(row, ch, CH_WIDE,
		"SELECT release_id, start_s, tree FROM slices FINAL WHERE %s"
		" ORDER BY release_id, start_s, slice_id",
		fold->condition) {
		uint64_t next_id = ch_u64(&row);
		int64_t start = ch_i64(&row);
		struct buf tree = ch_bytes(&row);

		if (next_id != writer.release_id)
			end_release(&writer);
		if (tree_fold_is_full(&writer.open))
			tree_fold_finish(&writer.open, &writer.closed);
		writer.release_id = next_id;
		if (flat_tree_decode(&flat, tree.data, tree.size))
			ch_fail(ch, -EUCLEAN, "a slice in %s is damaged", ch->url);
		else
			tree_fold_add(&writer.open, &flat, start);
		count++;
	}
	end_release(&writer);
	if (count != fold->slices.count)
		ch_fail(ch, -EIO, "slices in %s changed while they were folded", ch->url);
	ch_insert_trees(ch, &writer.step_rows);
	ch_insert_trees(ch, &writer.other_rows);
}

/* Guards against a replica that lagged, and an insert that was carried out twice or in part. */
static void verify(struct fold *fold)
{
	struct ch *ch = fold->ch;
	const char *own = ch_format(ch, "service_id = %lu AND fold = %lu", fold->service_id,
				    fold->stamp);
	int64_t longest_block_s = MAX(part_period_s(PART_STEP_TILE, ch->layout),
				      part_period_s(PART_HOST_TILE, ch->layout));
	uint64_t cells_ns = ch_get(ch, "SELECT sum(cpu_ns) FROM cells WHERE period_s = %ld AND %s",
				   fold->period, own);
	uint64_t checksum =
		ch_get(ch,
		       "SELECT sum(inclusive_ns + self_ns) FROM sums WHERE period_s = %ld"
		       " AND %s AND (kind = %d OR block_s > %ld) AND block_s < %ld",
		       fold->period, own, PART_GRAIN_TILE, fold->span.from - longest_block_s,
		       fold->span.to);
	uint64_t tree_bytes =
		ch_get(ch,
		       "SELECT sum(length(tree)) FROM trees WHERE period_s >= %ld AND %s"
		       " AND time_s >= %ld AND time_s < %ld",
		       fold->period, own,
		       fold->has_detail ? fold->span.from - ch->layout.grain_s : fold->period,
		       fold->span.to);

	if (cells_ns != fold->cells_ns || checksum != fold->sums_checksum ||
	    tree_bytes != fold->tree_bytes)
		ch_fail(ch, -EIO,
			"a fold in %s does not add up to its slices, and is left unused; if this lasts, see that every shard has internal_replication",
			ch->url);
}

static void write_rows(struct fold *fold)
{
	write_trees(fold);
	write_tile(fold, PART_GRAIN_TILE);
	if (fold->has_detail) {
		write_tile(fold, PART_STEP_TILE);
		write_tile(fold, PART_HOST_TILE);
	}
	ch_insert(fold->ch, 0, "folded (period_s, grain_s, service_id, slice_id, fold)",
		  &fold->coverage);
	verify(fold);
}

size_t ch_fold(struct ch *ch, uint64_t service_id, struct span span,
	       const struct compaction *compaction)
{
	/* The limit counts from before anything is read. */
	uint64_t began = ch_stamp(ch, 0);
	struct detail_marks marks = ch_view_take(ch)->detail;
	struct fold fold = { ch, service_id,
			     .period = timestamp_floor(span.from, layout_period_s(ch->layout)),
			     .compaction = *compaction };
	AUTO_CLEAR(id_list) struct id_list folds = {};

	fold.stamp = ch_stamp(ch, ch_read_head(ch, service_id, fold.period, &folds));
	fold.has_detail = fold.period >= marks.detail_since;
	fold.compaction.step_stacks_since = fold.has_detail ? marks.step_stacks_since : INT64_MAX;
	choose_slices(&fold, span, &folds);
	if (fold.slices.count) {
		write_rows(&fold);
		*LIST_ADD(&folds) = fold.stamp;
		ch_require_fresh(ch, began, CH_FOLD_LIMIT_S);
		ch->timeout_s = CH_QUICK;
		ch_write_head(ch, service_id, fold.period, fold.stamp, &folds);
	}
	free(fold.slices.items);
	buf_clear(&fold.coverage);
	return ch->err ? 0 : fold.slices.count;
}
