#include "store/parts/part.h"

#include "base/hash.h"

void part_list_clear(struct part_list *list)
{
	LIST_EACH(part, list) {
		LIST_EACH(chunk, &part->chunks)
			buf_clear(&chunk->bytes);
		free(part->chunks.items);
		buf_clear(&part->head);
	}
	free(list->items);
	*list = (struct part_list){};
}

size_t part_size(const struct part *part)
{
	size_t size = part->head.size;

	LIST_EACH(chunk, &part->chunks)
		size += chunk->bytes.size;
	return size;
}

uint64_t part_checksum(const struct part *part)
{
	uint64_t hash = hash_bytes(part->head.data, part->head.size,
				   (uint64_t)part->period * 256 + part->kind);

	LIST_EACH(chunk, &part->chunks)
		hash = hash_bytes(chunk->bytes.data, chunk->bytes.size,
				  hash ^ chunk->first_function);
	return hash;
}

int64_t part_step_s(enum part_kind kind, struct store_layout layout)
{
	return kind == PART_STEP_TILE || kind == PART_STEP_TREE ? layout.step_s : layout.grain_s;
}

int64_t part_period_s(enum part_kind kind, struct store_layout layout)
{
	/*
	 * Part of the stored format. A tile needs some dozens of cells to outweigh its function
	 * ids; a tile of hosts has up to LIMIT_PANEL_HOSTS cells in each of its steps.
	 */
	static const int64_t steps[] = {
		[PART_STEP_TILE] = 60, [PART_GRAIN_TILE] = 96, [PART_HOST_TILE] = 8,
		[PART_STEP_TREE] = 1,  [PART_GRAIN_TREE] = 1,  [PART_LONG_TREE] = 96,
	};

	return steps[kind] * part_step_s(kind, layout);
}
