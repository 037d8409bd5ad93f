/* Decodes stored bytes in full, and sees that their sums make sense. */
#pragma once

#include "base/idmap.h"
#include "store/parts/part.h"

/* Accumulates over any number of calls. The sums wrap, which still lets them be compared. */
struct part_totals {
	uint64_t cpu_ns, samples, points;
};

/* Each returns NULL, or what is wrong. The ids of the functions met are added to `functions`. */
const char *verify_tree(struct buf tree, struct part_totals *totals, struct idmap *functions);
/* Counts the cells, or the tree, that start at `since` or later. */
const char *verify_part(const struct part *part, struct store_layout layout, int64_t since,
			struct part_totals *totals, struct idmap *functions);
