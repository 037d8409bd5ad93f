/* Stacks of function ids merged into a tree: the form in which stacks are stored and compared. */
#pragma once

#include "base/idmap.h"
#include "base/mem.h"

struct calltree_node {
	uint64_t function;
	uint64_t self_ns;
	uint32_t parent; /* always a lower number than the node's own */
};

#define CALLTREE_ROOT 0

/* Node CALLTREE_ROOT stands above every stack and has no function. */
struct calltree {
	LIST(struct calltree_node) nodes;
	struct idmap children;
};

struct calltree *calltree_new(void);
void calltree_free(struct calltree *tree);
DEFINE_AUTO(calltree, struct calltree, calltree_free)

/* The node for `function` called from `parent`, which is added if it is new. */
uint32_t calltree_child(struct calltree *tree, uint32_t parent, uint64_t function);
