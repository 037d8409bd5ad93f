/* Applies late names to data as it is read. */
#pragma once

#include "base/idmap.h"
#include "store/samples.h"

struct rename_pair {
	uint64_t from, to;
};

/* All zeros is empty. */
struct renames {
	struct idmap positions; /* of the old ids and the new ones alike */
	LIST(struct rename_pair) pairs;
};

void renames_clear(struct renames *renames);
void renames_add(struct renames *renames, uint64_t from, uint64_t to);
/* The id that is reported for a stored one. */
uint64_t renames_apply(const struct renames *renames, uint64_t id);

/* An empty set if `as_stored`, and else the same one. */
const struct renames *renames_unless(bool as_stored, const struct renames *renames);

struct id_list {
	uint64_t *items;
	size_t count, capacity;
};

static inline void id_list_clear(struct id_list *ids)
{
	free(ids->items);
	*ids = (struct id_list){};
}

/* Appends the stored ids that are reported as `id`, in ascending order. */
void renames_find_stored(const struct renames *renames, uint64_t id, struct id_list *out);

struct held_row {
	uint64_t id;
	uint64_t *sums; /* inclusive, then self */
};

/* Passes one batch of a scan on to its visitor, with each reported function once. */
struct renamed_batch {
	const struct renames *renames;
	const struct sums_visitor *visitor;
	const struct cell *cells;
	size_t count;
	struct idmap held_positions;
	LIST(struct held_row) held;
};

struct renamed_batch renamed_batch_begin(const struct renames *renames,
					 const struct sums_visitor *visitor,
					 const struct cell *cells, size_t count);
void renamed_batch_add(struct renamed_batch *batch, uint64_t id, const uint64_t *inclusive_ns,
		       const uint64_t *self_ns);
void renamed_batch_end(struct renamed_batch *batch);
