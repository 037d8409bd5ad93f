#include "store/parts/tree_fold.h"

#include "base/timestamp.h"

#define MAX_TREE_NODES (1u << 19)

void tree_fold_clear(struct tree_fold *fold)
{
	calltree_free(fold->step.tree);
	calltree_free(fold->grain.tree);
	part_list_clear(&fold->parts);
}

static size_t open_nodes(const struct open_tree *open)
{
	return open->tree ? open->tree->nodes.count : 0;
}

bool tree_fold_is_full(const struct tree_fold *fold)
{
	return open_nodes(&fold->step) + open_nodes(&fold->grain) >= MAX_TREE_NODES;
}

void tree_fold_add_part(struct part_list *parts, enum part_kind kind, int64_t period,
			struct calltree *tree, const struct compaction *compaction)
{
	struct part *part = LIST_ADD(parts);

	*part = (struct part){ .kind = kind, .period = period };
	calltree_fold_rare(tree, kind == PART_STEP_TREE ? compaction->step_tree_nodes :
							  compaction->grain_tree_nodes);
	calltree_encode(tree, &LIST_ADD(&part->chunks)->bytes);
}

/* A step's tree passes its stacks on to the grain's when it closes. */
static void close_tree(struct tree_fold *fold, struct open_tree *open, enum part_kind kind)
{
	AUTO(calltree) struct calltree *tree = MOVE(open->tree);

	if (!tree)
		return;
	if (kind == PART_STEP_TREE)
		calltree_add(fold->grain.tree, tree);
	tree_fold_add_part(&fold->parts, kind, open->period, tree, fold->compaction);
}

static struct calltree *open_tree(struct open_tree *open, int64_t period)
{
	open->period = period;
	if (!open->tree)
		open->tree = calltree_new();
	return open->tree;
}

void tree_fold_add(struct tree_fold *fold, const struct flat_tree *tree, int64_t start)
{
	int64_t step = timestamp_floor(start, fold->layout.step_s);
	int64_t grain = timestamp_floor(start, fold->layout.grain_s);

	if (step != fold->step.period)
		close_tree(fold, &fold->step, PART_STEP_TREE);
	if (grain != fold->grain.period)
		close_tree(fold, &fold->grain, PART_GRAIN_TREE);

	struct calltree *coarse = open_tree(&fold->grain, grain);
	flat_tree_add_to(tree, step < fold->compaction->step_stacks_since ?
				       coarse :
				       open_tree(&fold->step, step));
}

void tree_fold_finish(struct tree_fold *fold, struct part_list *out)
{
	close_tree(fold, &fold->step, PART_STEP_TREE);
	close_tree(fold, &fold->grain, PART_GRAIN_TREE);
	LIST_EACH(part, &fold->parts)
		*LIST_ADD(out) = *part;
	fold->parts.count = 0;
}
