#include "store/parts/scan.h"

void scan_init(struct scan *scan, const struct sums_query *query,
	       const struct sums_visitor *visitor, const struct renames *renames)
{
	renames = renames_unless(query->as_stored, renames);
	*scan = (struct scan){ visitor, renames, .by_host = query->resolution == SUMS_BY_HOST,
			       .has_filter = query->function != 0 };
	if (scan->has_filter)
		renames_find_stored(renames, query->function, &scan->wanted);
}

void scan_clear(struct scan *scan)
{
	free(scan->wanted.items);
	flat_tree_clear(&scan->tree);
	tile_head_clear(&scan->head);
}

static bool is_wanted(const struct scan *scan, uint64_t function)
{
	LIST_EACH(id, &scan->wanted)
		if (*id >= function)
			return *id == function;
	return !scan->has_filter;
}

static void begin_batch(struct scan *scan, struct cell *cells, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		cells[i].service = scan->service;
		cells[i].release = scan->release;
		cells[i].host = scan->by_host ? cells[i].host : NULL;
	}
	scan->batch = renamed_batch_begin(scan->renames, scan->visitor, cells, count);
}

static bool wants_any(const struct scan *scan, const struct flat_tree *tree)
{
	for (size_t i = 0; i < tree->function_count; i++)
		if (is_wanted(scan, tree->functions[i]))
			return true;
	return false;
}

int scan_slice(struct scan *scan, struct cell cell, struct buf tree)
{
	struct flat_tree *flat = &scan->tree;

	begin_batch(scan, &cell, 1);
	if (!scan->visitor->function)
		return 0;
	int err = flat_tree_decode_functions(flat, tree.data, tree.size);
	if (err || !wants_any(scan, flat))
		return err;
	err = flat_tree_decode(flat, tree.data, tree.size);
	if (err)
		return err;

	AUTO_FREE struct function_sums *sums = flat_tree_sums(flat);
	for (size_t i = 0; i < flat->function_count; i++)
		if (is_wanted(scan, flat->functions[i]))
			renamed_batch_add(&scan->batch, flat->functions[i], &sums[i].inclusive_ns,
					  &sums[i].self_ns);
	renamed_batch_end(&scan->batch);
	return 0;
}

int scan_begin_tile(struct scan *scan, struct buf head, int64_t from, int64_t to)
{
	int err = tile_head_decode(&scan->head, head.data, head.size);
	if (err)
		return err;

	/* The cells are in order of their steps, and the bounds lie between steps. */
	struct cell *cells = scan->head.cells.items;
	size_t first = 0, end = scan->head.cells.count;
	while (first < end && cells[first].start < from)
		first++;
	while (first < end && cells[end - 1].start >= to)
		end--;
	if (first == end)
		return 0;
	begin_batch(scan, cells + first, end - first);
	if (!scan->visitor->function)
		return 0;
	scan->reader = tile_reader_new(&scan->head, first, end - first);
	return 1;
}

int scan_chunk(struct scan *scan, struct buf chunk)
{
	tile_reader_open(scan->reader, chunk.data, chunk.size);
	for (uint64_t function; tile_reader_next(scan->reader, &function);) {
		if (!is_wanted(scan, function))
			continue;
		struct tile_row row = tile_reader_row(scan->reader);
		if (!row.is_empty)
			renamed_batch_add(&scan->batch, function, row.inclusive_ns, row.self_ns);
	}
	return tile_reader_is_damaged(scan->reader) ? -EBADMSG : 0;
}

void scan_end_tile(struct scan *scan)
{
	renamed_batch_end(&scan->batch);
	tile_reader_free(MOVE(scan->reader));
}

int scan_tree(struct flat_tree *scratch, struct buf tree, const struct renames *renames,
	      struct calltree *out)
{
	int err = flat_tree_decode(scratch, tree.data, tree.size);

	if (err)
		return err;
	for (size_t i = 0; i < scratch->function_count; i++)
		scratch->functions[i] = renames_apply(renames, scratch->functions[i]);
	flat_tree_add_to(scratch, out);
	return 0;
}
