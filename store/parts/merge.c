#include "store/parts/merge.h"

#include "profile/calltree_codec.h"
#include "store/parts/tile.h"
#include "store/parts/tree_fold.h"

/* Fewer would rewrite the data more often; more would leave more parts for each read. */
#define MIN_TIER_PARTS 4
/* These bound the memory of one merge. */
#define MAX_PARTS 32
#define MAX_BYTES (8u << 20)

size_t merge_choose(const uint64_t *sizes, size_t count, bool expects_more)
{
	uint64_t smaller = 0;
	size_t chosen = 0;

	for (size_t i = 0; i < MIN(count, MAX_PARTS); smaller += sizes[i++]) {
		if (i >= MIN_TIER_PARTS && smaller + sizes[i] > MAX_BYTES)
			break;
		if (expects_more ? i + 1 >= MIN_TIER_PARTS && 2 * sizes[i] <= smaller : i > 0)
			chosen = i + 1;
	}
	return chosen;
}

int merge_add_tree(const struct part *part, struct calltree *tree)
{
	AUTO_CLEAR(flat_tree) struct flat_tree flat = {};

	LIST_EACH(chunk, &part->chunks) {
		int err = flat_tree_decode(&flat, chunk->bytes.data, chunk->bytes.size);
		if (err)
			return err;
		flat_tree_add_to(&flat, tree);
	}
	return 0;
}

static int merge_trees(const struct part_list *parts, const struct compaction *compaction,
		       struct part_list *out)
{
	AUTO(calltree) struct calltree *tree = calltree_new();

	LIST_EACH(part, parts)
		if (merge_add_tree(part, tree))
			return -EBADMSG;
	tree_fold_add_part(out, parts->items->kind, parts->items->period, tree, compaction);
	return 0;
}

/* One of the tiles, at the row that it will give next. */
struct source {
	const struct part *part;
	struct tile_head head;
	struct tile_reader *reader;
	size_t first_cell; /* among the cells of all sources */
	size_t next_chunk;
	uint64_t function;
	bool has_row;
};

struct source_list {
	struct source *items;
	size_t count;
};

static void source_list_clear(struct source_list *sources)
{
	LIST_EACH(source, sources) {
		tile_reader_cleanup(&source->reader);
		tile_head_clear(&source->head);
	}
	free(sources->items);
}

static void source_advance(struct source *source)
{
	while (!(source->has_row = tile_reader_next(source->reader, &source->function)) &&
	       source->next_chunk < source->part->chunks.count) {
		const struct buf *bytes = &source->part->chunks.items[source->next_chunk++].bytes;

		tile_reader_open(source->reader, bytes->data, bytes->size);
	}
}

static int source_open(struct source *source, const struct part *part, struct tile_head *all)
{
	struct tile_head *head = &source->head;

	int err = tile_head_decode(head, part->head.data, part->head.size);
	if (err)
		return err;
	source->part = part;
	source->first_cell = all->cells.count;
	for (size_t i = 0; i < head->cells.count; i++)
		tile_head_add(all, &head->cells.items[i], head->units_ns.items[i]);
	source->reader = tile_reader_new(head, 0, head->cells.count);
	source_advance(source);
	return 0;
}

/* Writes the lowest function that is left. False if none is. */
static bool merge_row(struct source_list *sources, const uint32_t *targets,
		      struct tile_writer *writer)
{
	uint64_t function = UINT64_MAX;
	bool found = false;

	LIST_EACH(source, sources)
		if (source->has_row)
			function = MIN(function, source->function);
	LIST_EACH(source, sources) {
		if (!source->has_row || source->function != function)
			continue;
		struct tile_row row = tile_reader_row(source->reader);
		for (size_t i = 0; i < source->head.cells.count; i++)
			tile_writer_add(writer, targets[source->first_cell + i],
					row.inclusive_ns[i], row.self_ns[i]);
		source_advance(source);
		found = true;
	}
	tile_writer_end_row(writer, function);
	return found;
}

static int merge_tiles(const struct part_list *parts, struct store_layout layout,
		       struct part_list *out)
{
	AUTO_CLEAR(source_list) struct source_list sources = { .count = parts->count };
	AUTO_CLEAR(tile_head) struct tile_head all = {};
	AUTO_CLEAR(tile_head) struct tile_head head = {};
	enum part_kind kind = parts->items->kind;

	sources.items = xcalloc(sources.count, sizeof(*sources.items));
	for (size_t i = 0; i < parts->count; i++) {
		int err = source_open(&sources.items[i], &parts->items[i], &all);
		if (err)
			return err;
	}
	AUTO_FREE uint32_t *targets = tile_head_combine(&all, part_step_s(kind, layout),
							kind == PART_HOST_TILE, &head);
	struct part *merged = LIST_ADD(out);
	*merged = (struct part){ .kind = kind, .period = parts->items->period };

	struct tile_writer *writer = tile_writer_new(&head, merged);
	while (merge_row(&sources, targets, writer))
		continue;
	tile_writer_finish(writer);
	LIST_EACH(source, &sources)
		if (tile_reader_is_damaged(source->reader))
			return -EBADMSG;
	return 0;
}

int merge_parts(const struct part_list *parts, struct store_layout layout,
		const struct compaction *compaction, struct part_list *out)
{
	return part_is_tree(parts->items->kind) ? merge_trees(parts, compaction, out) :
						  merge_tiles(parts, layout, out);
}
