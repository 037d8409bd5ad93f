/* Call trees as self-contained bytes, and a form of them that is quick to go through once. */
#pragma once

#include "base/buf.h"
#include "profile/calltree.h"

/* Appends the nodes that hold or lead to any time. */
void calltree_encode(const struct calltree *tree, struct buf *out);

struct flat_node {
	uint64_t self_ns;
	uint32_t parent;
	uint32_t function; /* a position in the tree's functions; meaningless for the root */
};

/* The nodes are in depth-first order, the root first. All zeros is ready to be decoded into. */
struct flat_tree {
	uint64_t unit_ns; /* divides every self_ns; 0 if they are all 0 */
	uint64_t *functions;
	struct flat_node *nodes;
	size_t function_count, node_count;
};

/* Replaces the tree's content. -EBADMSG if the bytes are damaged. */
int flat_tree_decode(struct flat_tree *tree, const void *data, size_t size);
/* The same for the functions alone, which is much cheaper; the tree has no nodes afterwards. */
int flat_tree_decode_functions(struct flat_tree *tree, const void *data, size_t size);
void flat_tree_clear(struct flat_tree *tree);

struct function_sums {
	uint64_t inclusive_ns, self_ns;
};

/* One for each of the tree's functions, for the caller to free. Recursion counts once. */
struct function_sums *flat_tree_sums(const struct flat_tree *tree);
void flat_tree_add_to(const struct flat_tree *flat, struct calltree *tree);
