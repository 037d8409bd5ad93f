/* Merges the stacks of one release's slices into a tree for each step and for each grain. */
#pragma once

#include "profile/calltree_codec.h"
#include "store/parts/part.h"
#include "store/windows.h"

struct open_tree {
	struct calltree *tree; /* NULL if none is open */
	int64_t period;
};

/* Set the first two. */
struct tree_fold {
	struct store_layout layout;
	const struct compaction *compaction;
	struct open_tree step, grain;
	struct part_list parts;
};

void tree_fold_clear(struct tree_fold *fold);
/* Whether it takes as much memory as it should. */
bool tree_fold_is_full(const struct tree_fold *fold);
/* Slices must come in order of their start. */
void tree_fold_add(struct tree_fold *fold, const struct flat_tree *tree, int64_t start);
/* Appends the parts to `out`, and leaves the fold ready for more slices. */
void tree_fold_finish(struct tree_fold *fold, struct part_list *out);

/* Appends a tree as a part, within the compaction's bound, which may change the tree. */
void tree_fold_add_part(struct part_list *parts, enum part_kind kind, int64_t period,
			struct calltree *tree, const struct compaction *compaction);
