/* Several parts of one kind, release and period into one. */
#pragma once

#include "profile/calltree.h"
#include "store/parts/part.h"
#include "store/windows.h"

/*
 * How many of a period's parts to merge now, taking the smallest first; 0 for none. `sizes` is in
 * ascending order. While more data is expected, only parts of like size are merged, so that the
 * work stays proportional to the data.
 */
size_t merge_choose(const uint64_t *sizes, size_t count, bool expects_more);

/* Adds the stacks of a part that is a tree. -EBADMSG if it is damaged. */
int merge_add_tree(const struct part *part, struct calltree *tree);
/* Appends the merged part to `out`. -EBADMSG if one of the parts is damaged. */
int merge_parts(const struct part_list *parts, struct store_layout layout,
		const struct compaction *compaction, struct part_list *out);
