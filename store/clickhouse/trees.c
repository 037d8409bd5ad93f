/* Stacks are stored as encoded trees, which the reader merges. */
#include "store/clickhouse/trees.h"

#include "base/timestamp.h"
#include "store/clickhouse/view.h"
#include "store/parts/scan.h"

#define STEP_TREE_PARTITION_GRAINS 8

int64_t ch_tree_partition_s(const struct ch *ch, enum part_kind kind)
{
	return kind == PART_STEP_TREE ? STEP_TREE_PARTITION_GRAINS * ch->layout.grain_s :
					layout_period_s(ch->layout);
}

void ch_add_tree(const struct ch *ch, struct buf *rows, const struct tree_row *row)
{
	buf_add_u8(rows, row->kind);
	ch_add_numbers(rows, timestamp_floor(row->time, ch_tree_partition_s(ch, row->kind)),
		       row->service_id, row->fold, row->release_id, row->time);
	buf_add_u8(rows, row->is_roll_up);
	ch_add_bytes(rows, row->tree.data, row->tree.size);
}

void ch_insert_trees(struct ch *ch, const struct buf *rows)
{
	ch_insert(ch, CH_ONCE,
		  "trees (kind, period_s, service_id, fold, release_id, time_s, is_roll_up, tree)",
		  rows);
}

void ch_decode_tree(struct ch *ch, struct buf tree, const struct renames *renames,
		    struct calltree *out)
{
	AUTO_CLEAR(flat_tree) struct flat_tree scratch = {};

	if (!ch->err && scan_tree(&scratch, tree, renames, out))
		ch_fail(ch, -EUCLEAN, "stacks in %s are damaged; run `stackshift check`", ch->url);
}

struct stack_reader {
	struct ch *ch;
	struct scope scope;
	const char *release; /* a condition */
	const struct renames *renames;
	struct calltree *out;
};

static struct tree_row read_row(struct ch_rows *rows)
{
	struct tree_row row = { ch_u8(rows) };

	row.service_id = ch_u64(rows);
	row.fold = ch_u64(rows);
	row.time = ch_i64(rows);
	row.is_roll_up = ch_u8(rows);
	row.tree = ch_bytes(rows);
	return row;
}

/* A period's roll-ups come before its other trees, the earliest first. */
static int compare_rows(const void *left, const void *right)
{
	const struct tree_row *a = left, *b = right;

	return COMPARE(a->service_id, b->service_id)	     ?:
		       COMPARE(a->time, b->time)	     ?:
		       COMPARE(b->is_roll_up, a->is_roll_up) ?:
							       COMPARE(a->fold, b->fold);
}

static const char *trees_in(struct ch *ch, enum part_kind kind, int64_t from, int64_t to)
{
	return ch_format(ch,
			 "(kind = %d AND period_s >= %ld AND period_s < %ld AND time_s >= %ld"
			 " AND time_s < %ld)",
			 kind, timestamp_floor(from, ch_tree_partition_s(ch, kind)), to, from, to);
}

static struct ch_rows select_folded(const struct stack_reader *reader, struct stacks_plan plan)
{
	struct ch *ch = reader->ch;

	return ch_select(
		ch, CH_WIDE,
		"SELECT kind, service_id, fold, time_s, is_roll_up, tree FROM trees"
		" WHERE %s AND %s AND (%s OR %s OR %s OR %s) AND (is_roll_up = 1 AND %s OR %s)",
		reader->scope.services, reader->release,
		trees_in(ch, PART_STEP_TREE, plan.all.from, plan.grains.from),
		trees_in(ch, PART_GRAIN_TREE, plan.grains.from, plan.grains.to),
		trees_in(ch, PART_LONG_TREE, plan.grains.from, plan.grains.to),
		trees_in(ch, PART_STEP_TREE, plan.grains.to, plan.all.to),
		ch_view_kept(ch, "time_s", "fold"), ch_view_committed(ch, reader->scope, "time_s"));
}

static void read_folded(const struct stack_reader *reader, struct stacks_plan plan)
{
	struct ch *ch = reader->ch;
	AUTO_CLEAR(ch_rows) struct ch_rows rows = select_folded(reader, plan);
	const struct tree_row *roll_up = NULL;
	LIST(struct tree_row) trees = {};

	while (ch_next(ch, &rows))
		*LIST_ADD(&trees) = read_row(&rows);
	mem_sort(trees.items, trees.count, sizeof(*trees.items), compare_rows);
	LIST_EACH(row, &trees) {
		if (roll_up && (row->service_id != roll_up->service_id ||
				row->time >= roll_up->time + layout_period_s(ch->layout)))
			roll_up = NULL;
		if (!roll_up && row->is_roll_up)
			roll_up = row;
		if (row->is_roll_up ? row->fold == roll_up->fold :
				      !roll_up || row->kind != PART_GRAIN_TREE)
			ch_decode_tree(ch, row->tree, reader->renames, reader->out);
	}
	free(trees.items);
}

int ch_read_stacks(struct ch *ch, const struct stacks_query *query, struct calltree *tree,
		   struct error *error)
{
	if (query->from >= query->to)
		return 0;
	ch_begin(ch, CH_SLOW);

	struct stacks_plan plan = plan_stacks(query, ch->layout, ch_view_take(ch)->detail);
	struct stack_reader reader = {
		ch,
		ch_scope(ch, query->service, plan.all),
		query->release ? ch_format(ch, "release_id = %lu", ch_name_id(query->release)) :
				 "1 = 1",
		renames_unless(query->as_stored, &ch->renames),
		tree,
	};
	const char *slices = ch_view_pending(ch, reader.scope);

	read_folded(&reader, plan);
	if (slices)
		CH_EACH(row, ch, CH_WIDE, "SELECT tree FROM slices FINAL WHERE %s AND %s", slices,
			reader.release)
			ch_decode_tree(ch, ch_bytes(&row), reader.renames, tree);
	return ch_end(ch, error);
}
