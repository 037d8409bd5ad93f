#include "store/parts/fold.h"

#include "base/timestamp.h"
#include "profile/calltree_codec.h"
#include "store/parts/tile.h"
#include "store/parts/tree_fold.h"

/* With the bound on its trees, this keeps a fold to about 100 MB of memory. */
#define MAX_POINTS (1u << 20)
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

struct fold {
	struct store_layout layout;
	int64_t end; /* of the tile that ends first */
	struct tile_head slices;
	struct strtab hosts;
	struct idmap row_numbers;
	LIST(struct row) rows;
	LIST(struct point) points;
	struct flat_tree flat;
	struct tree_fold trees;
};

struct fold *fold_new(struct store_layout layout, const struct compaction *compaction)
{
	struct fold *fold = xmalloc(sizeof(*fold));

	*fold = (struct fold){ .layout = layout,
			       .end = INT64_MAX,
			       .trees = { layout, compaction } };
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
	tree_fold_clear(&fold->trees);
	free(fold);
}

bool fold_accepts(const struct fold *fold, int64_t start)
{
	return start < fold->end && fold->points.count < MAX_POINTS &&
	       fold->slices.cells.count < MAX_SLICES && !tree_fold_is_full(&fold->trees);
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
	tree_fold_add(&fold->trees, &fold->flat, cell->start);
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

static void add_tile(struct fold *fold, enum part_kind kind, const struct point *point,
		     struct part_list *out)
{
	AUTO_CLEAR(tile_head) struct tile_head head = {};
	AUTO_FREE uint32_t *targets = tile_head_combine(
		&fold->slices, part_step_s(kind, fold->layout), kind == PART_HOST_TILE, &head);

	if (!head.cells.count)
		return;
	struct part *part = LIST_ADD(out);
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
	tree_fold_finish(&fold->trees, out);

	AUTO_FREE struct point *points = sort_points(fold);
	for (size_t i = 0; i < ARRAY_SIZE(tile_kinds); i++)
		add_tile(fold, tile_kinds[i], points, out);
}
