#include "store/renames.h"

void renames_clear(struct renames *renames)
{
	idmap_clear(&renames->positions);
	free(renames->pairs.items);
	*renames = (struct renames){};
}

static struct rename_pair *pair_of(struct renames *renames, uint64_t id)
{
	uint32_t at = idmap_add(&renames->positions, id, (uint32_t)renames->pairs.count);

	if (at == renames->pairs.count)
		*LIST_ADD(&renames->pairs) = (struct rename_pair){ id, id };
	return &renames->pairs.items[at];
}

void renames_add(struct renames *renames, uint64_t from, uint64_t to)
{
	pair_of(renames, from)->to = to;
	pair_of(renames, to);
}

uint64_t renames_apply(const struct renames *renames, uint64_t id)
{
	uint32_t at = idmap_get(&renames->positions, id);

	return at == IDMAP_NONE ? id : renames->pairs.items[at].to;
}

const struct renames *renames_unless(bool as_stored, const struct renames *renames)
{
	static const struct renames none;

	return as_stored ? &none : renames;
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void renames_find_stored(const struct renames *renames, uint64_t id, struct id_list *out)
{
	if (idmap_get(&renames->positions, id) == IDMAP_NONE) {
		*LIST_ADD(out) = id;
		return;
	}
	LIST_EACH(pair, &renames->pairs)
		if (pair->to == id)
			*LIST_ADD(out) = pair->from;
	mem_sort(out->items, out->count, sizeof(*out->items), compare_ids);
}

struct renamed_batch renamed_batch_begin(const struct renames *renames,
					 const struct sums_visitor *visitor,
					 const struct cell *cells, size_t count)
{
	visitor->cells(visitor->context, cells, count);
	return (struct renamed_batch){ renames, visitor, cells, count };
}

void renamed_batch_add(struct renamed_batch *batch, uint64_t id, const uint64_t *inclusive_ns,
		       const uint64_t *self_ns)
{
	uint32_t pair = idmap_get(&batch->renames->positions, id);

	if (pair == IDMAP_NONE) {
		batch->visitor->function(batch->visitor->context, id, inclusive_ns, self_ns);
		return;
	}
	id = batch->renames->pairs.items[pair].to;
	uint32_t at = idmap_add(&batch->held_positions, id, (uint32_t)batch->held.count);
	if (at == batch->held.count)
		*LIST_ADD(&batch->held) =
			(struct held_row){ id, xcalloc(2 * batch->count, sizeof(uint64_t)) };

	uint64_t *sums = batch->held.items[at].sums;
	for (size_t i = 0; i < batch->count; i++) {
		sums[i] = MIN(sums[i] + inclusive_ns[i], batch->cells[i].cpu_ns);
		sums[batch->count + i] += self_ns[i];
	}
}

void renamed_batch_end(struct renamed_batch *batch)
{
	LIST_EACH(row, &batch->held) {
		batch->visitor->function(batch->visitor->context, row->id, row->sums,
					 row->sums + batch->count);
		free(row->sums);
	}
	free(batch->held.items);
	idmap_clear(&batch->held_positions);
}
