#include "store/parts/part.h"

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
		[PART_STEP_TREE] = 1,  [PART_GRAIN_TREE] = 1,
	};

	return steps[kind] * part_step_s(kind, layout);
}
