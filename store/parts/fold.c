#include "store/parts/fold.h"

#include "base/timestamp.h"
#include "profile/calltree_codec.h"
#include "store/parts/tile.h"

/* Together these keep a fold to about 100 MB of memory. */
#define MAX_POINTS (1u << 20)
#define MAX_TREE_NODES (1u << 19)
/* Keeps the transaction that replaces the slices short, since ingest waits for it. */
#define MAX_SLICES 4096
#define USUAL_SLICES 48

static const enum part_kind tile_kinds[] = { PART_STEP_TILE, PART_GRAIN_TILE, PART_HOST_TILE };

/* One function's sums in one slice. */
struct point {
	struct function_sums sums;
	uint32_t row, slice;
};

struct row {
	uint64_t function;
	uint32_t number; /* in order of arrival */
	uint32_t points;
};

struct open_tree {
	struct calltree *tree; /* NULL if none is open */
	int64_t period;
};

struct fold {
	struct store_layout layout;
	const struct compaction *compaction;
	int64_t end; /* of the tile that ends first */
	struct tile_head slices;
	struct strtab hosts;
	struct idmap row_numbers;
	LIST(struct row) rows;
	LIST(struct point) points;
	struct flat_tree flat;
	struct open_tree step, grain;
	struct part_list parts;
};

struct fold *fold_new(struct store_layout layout, const struct compaction *compaction)
{
	struct fold *fold = xmalloc(sizeof(*fold));

	*fold = (struct fold){ .layout = layout, .compaction = compaction, .end = INT64_MAX };
	return fold;
}

void fold_free(struct fold *fold)
{
	tile_head_clear(&fold->slices);
	strtab_clear(&fold->hosts);
	idmap_clear(&fold->row_numbers);
	free(fold->rows.items);
	free(fold->points.items);
	flat_tree_clear(&fold->flat);
	calltree_free(fold->step.tree);
	calltree_free(fold->grain.tree);
	part_list_clear(&fold->parts);
	free(fold);
}

static size_t open_nodes(const struct open_tree *open)
{
	return open->tree ? open->tree->nodes.count : 0;
}

bool fold_accepts(const struct fold *fold, int64_t start)
{
	return start < fold->end && fold->points.count < MAX_POINTS &&
	       fold->slices.cells.count < MAX_SLICES &&
	       open_nodes(&fold->step) + open_nodes(&fold->grain) < MAX_TREE_NODES;
}

void fold_add_tree_part(struct part_list *parts, enum part_kind kind, int64_t period,
			struct calltree *tree, const struct compaction *compaction)
{
	struct part *part = LIST_ADD(parts);

	*part = (struct part){ .kind = kind, .period = period };
	calltree_fold_rare(tree, kind == PART_STEP_TREE ? compaction->step_tree_nodes :
							  compaction->grain_tree_nodes);
	calltree_encode(tree, &LIST_ADD(&part->chunks)->bytes);
}

static void close_tree(struct fold *fold, struct open_tree *open, enum part_kind kind)
{
	AUTO(calltree) struct calltree *tree = MOVE(open->tree);

	if (!tree)
		return;
	if (kind == PART_STEP_TREE)
		calltree_add(fold->grain.tree, tree);
	fold_add_tree_part(&fold->parts, kind, open->period, tree, fold->compaction);
}

static struct calltree *open_tree(struct open_tree *open, int64_t period)
{
	open->period = period;
	if (!open->tree)
		open->tree = calltree_new();
	return open->tree;
}

/* A step's tree passes its stacks on to the grain's when it closes. */
static struct calltree *tree_for(struct fold *fold, int64_t start)
{
	int64_t step = timestamp_floor(start, fold->layout.step_s);
	int64_t grain = timestamp_floor(start, fold->layout.grain_s);

	if (step != fold->step.period)
		close_tree(fold, &fold->step, PART_STEP_TREE);
	if (grain != fold->grain.period)
		close_tree(fold, &fold->grain, PART_GRAIN_TREE);

	struct calltree *coarse = open_tree(&fold->grain, grain);
	return step < fold->compaction->step_stacks_since ? coarse : open_tree(&fold->step, step);
}

static void add_points(struct fold *fold, uint32_t slice)
{
	AUTO_FREE struct function_sums *sums = flat_tree_sums(&fold->flat);

	/* Memory that is never touched costs nothing, and copying it as it grows would. */
	if (!slice)
		LIST_RESERVE(&fold->points,
			     MIN(USUAL_SLICES * fold->flat.function_count, MAX_POINTS));

	for (size_t i = 0; i < fold->flat.function_count; i++) {
		uint64_t function = fold->flat.functions[i];
		uint32_t row = idmap_add(&fold->row_numbers, function, (uint32_t)fold->rows.count);

		if (row == fold->rows.count)
			*LIST_ADD(&fold->rows) = (struct row){ function, row, 0 };
		fold->rows.items[row].points++;
		*LIST_ADD(&fold->points) = (struct point){ sums[i], row, slice };
	}
}

int fold_add(struct fold *fold, const struct cell *cell, const void *tree, size_t size)
{
	struct cell kept = *cell;

	int err = flat_tree_decode(&fold->flat, tree, size);
	if (err)
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(tile_kinds); i++) {
		int64_t period_s = part_period_s(tile_kinds[i], fold->layout);

		fold->end = MIN(fold->end, timestamp_floor(cell->start, period_s) + period_s);
	}
	add_points(fold, (uint32_t)fold->slices.cells.count);
	kept.host = cell->host ? strtab_keep(&fold->hosts, cell->host) : NULL;
	tile_head_add(&fold->slices, &kept, fold->flat.unit_ns);
	flat_tree_add_to(&fold->flat, tree_for(fold, cell->start));
	return 0;
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(((const struct row *)a)->function, ((const struct row *)b)->function);
}

/* Sorts the rows by function, and returns the points in the same order. */
static struct point *sort_points(struct fold *fold)
{
	struct point *sorted = xreallocarray(NULL, fold->points.count, sizeof(*sorted));
	AUTO_FREE uint32_t *next_place = xcalloc(fold->rows.count, sizeof(*next_place));
	uint32_t place = 0;

	mem_sort(fold->rows.items, fold->rows.count, sizeof(struct row), compare_rows);
	LIST_EACH(row, &fold->rows) {
		next_place[row->number] = place;
		place += row->points;
	}
	LIST_EACH(point, &fold->points)
		sorted[next_place[point->row]++] = *point;
	return sorted;
}

static void add_tile(struct fold *fold, enum part_kind kind, const struct point *point)
{
	AUTO_CLEAR(tile_head) struct tile_head head = {};
	AUTO_FREE uint32_t *targets = tile_head_combine(
		&fold->slices, part_step_s(kind, fold->layout), kind == PART_HOST_TILE, &head);

	if (!head.cells.count)
		return;
	struct part *part = LIST_ADD(&fold->parts);
	part->kind = kind;
	part->period = timestamp_floor(head.cells.items->start, part_period_s(kind, fold->layout));

	struct tile_writer *writer = tile_writer_new(&head, part);
	LIST_EACH(row, &fold->rows) {
		for (uint32_t i = 0; i < row->points; i++, point++)
			tile_writer_add(writer, targets[point->slice], point->sums.inclusive_ns,
					point->sums.self_ns);
		tile_writer_end_row(writer, row->function);
	}
	tile_writer_finish(writer);
}

void fold_finish(struct fold *fold, struct part_list *out)
{
	close_tree(fold, &fold->step, PART_STEP_TREE);
	close_tree(fold, &fold->grain, PART_GRAIN_TREE);

	AUTO_FREE struct point *points = sort_points(fold);
	for (size_t i = 0; i < ARRAY_SIZE(tile_kinds); i++)
		add_tile(fold, tile_kinds[i], points);
	*out = fold->parts;
	fold->parts = (struct part_list){};
}
