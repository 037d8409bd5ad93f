/* Stacks of function ids merged into a tree: the form in which stacks are stored and compared. */
#pragma once

#include "base/idmap.h"
#include "base/mem.h"

struct calltree_node {
	uint64_t function;
	uint64_t self_ns;
	uint32_t parent;      /* always a lower number than the node's own */
	uint32_t first_child; /* 0 if none */
};

#define CALLTREE_ROOT 0

/* Node CALLTREE_ROOT stands above every stack and has no function. */
struct calltree {
	LIST(struct calltree_node) nodes;
	struct idmap children; /* all but the first of each node: most of a tree is plain chains */
};

struct calltree *calltree_new(void);
void calltree_free(struct calltree *tree);
DEFINE_AUTO(calltree, struct calltree, calltree_free)

/* A hint of how many nodes and distinct stacks are coming. */
void calltree_reserve(struct calltree *tree, size_t nodes, size_t stacks);
/* The slow part of calltree_child. */
uint32_t calltree_other_child(struct calltree *tree, uint32_t parent, uint64_t function);

/* The node for `function` called from `parent`, which is added if it is new. */
static inline uint32_t calltree_child(struct calltree *tree, uint32_t parent, uint64_t function)
{
	uint32_t first = tree->nodes.items[parent].first_child;

	if (first && tree->nodes.items[first].function == function)
		return first;
	return calltree_other_child(tree, parent, function);
}

void calltree_add(struct calltree *tree, const struct calltree *other);

/* Each node's self_ns plus that of all below it, in an array for the caller to free. */
uint64_t *calltree_totals(const struct calltree *tree);
/* The node numbers in depth-first order, the root first, in an array for the caller to free. */
uint32_t *calltree_preorder(const struct calltree *tree);

/*
 * Rounds every self_ns to a multiple of unit_ns, carrying the remainder from node to node, so that
 * no subtree's total moves by a whole unit. With a random phase the expected change is zero.
 */
void calltree_round(struct calltree *tree, uint64_t unit_ns, uint64_t phase);
/*
 * Moves the time of the rarest stacks to their callers until at most max_nodes hold or lead to any.
 */
void calltree_fold_rare(struct calltree *tree, size_t max_nodes);
