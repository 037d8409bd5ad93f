#include "store/parts/verify.h"

#include "profile/calltree_codec.h"
#include "store/parts/tile.h"

#define UNREADABLE "it cannot be decoded"

const char *verify_tree(struct buf tree, struct part_totals *totals, struct idmap *functions)
{
	AUTO_CLEAR(flat_tree) struct flat_tree flat = {};

	if (flat_tree_decode(&flat, tree.data, tree.size))
		return UNREADABLE;
	for (size_t i = 0; i < flat.function_count; i++)
		idmap_add(functions, flat.functions[i], 0);
	for (size_t i = 0; i < flat.node_count; i++)
		totals->cpu_ns += flat.nodes[i].self_ns;
	return NULL;
}

static const char *verify_rows(const struct part *part, const struct tile_head *head,
			       struct part_totals *totals, struct idmap *functions)
{
	size_t count = head->cells.count;
	AUTO(tile_reader) struct tile_reader *reader = tile_reader_new(head, 0, count);
	AUTO_FREE uint64_t *self_ns = xcalloc(count, sizeof(*self_ns));

	LIST_EACH(chunk, &part->chunks) {
		tile_reader_open(reader, chunk->bytes.data, chunk->bytes.size);
		for (uint64_t function; tile_reader_next(reader, &function);) {
			struct tile_row row = tile_reader_row(reader);

			for (size_t i = 0; i < count; i++) {
				self_ns[i] += row.self_ns[i];
				if (MAX(row.inclusive_ns[i], self_ns[i]) >
				    head->cells.items[i].cpu_ns)
					return "its functions have more CPU than their service";
			}
			idmap_add(functions, function, 0);
			totals->points += count;
		}
	}
	return tile_reader_is_damaged(reader) ? UNREADABLE : NULL;
}

const char *verify_part(const struct part *part, struct store_layout layout, int64_t since,
			struct part_totals *totals, struct idmap *functions)
{
	AUTO_CLEAR(tile_head) struct tile_head head = {};

	if (part_is_tree(part->kind) && part->chunks.count != 1)
		return UNREADABLE;
	if (part_is_tree(part->kind))
		return verify_tree(part->chunks.items->bytes,
				   part->period >= since ? totals : &(struct part_totals){},
				   functions);
	if (part->kind < PART_STEP_TILE || part->kind > PART_HOST_TILE ||
	    tile_head_decode(&head, part->head.data, part->head.size))
		return UNREADABLE;
	LIST_EACH(cell, &head.cells) {
		if (cell->start < part->period ||
		    cell->start - part->period >= part_period_s(part->kind, layout))
			return "it holds a step of another period";
		totals->cpu_ns += cell->start >= since ? cell->cpu_ns : 0;
		totals->samples += cell->start >= since ? cell->samples : 0;
	}
	return verify_rows(part, &head, totals, functions);
}
