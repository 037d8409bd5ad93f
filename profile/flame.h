/* One call tree, or two laid over each other, cut down to what a flame graph can show. */
#pragma once

#include "profile/calltree.h"

enum flame_side { FLAME_BASELINE, FLAME_CANDIDATE, FLAME_SIDES };

struct flame_node {
	uint32_t parent;   /* always a lower number than the node's own */
	uint32_t function; /* a position in flame.functions */
	uint64_t self_ns[FLAME_SIDES];
};

/* All zeros is empty. Node CALLTREE_ROOT has neither parent nor function. */
struct flame {
	LIST(struct flame_node) nodes;
	LIST(uint64_t) functions;
	size_t folded_nodes; /* left out; their time counts as their callers' own */
};

struct flame_source {
	const struct calltree *trees[FLAME_SIDES]; /* the baseline may be NULL */
	size_t max_nodes;			   /* the root included; at least 1 */
	/* May be NULL. The stacks through these functions are kept as if they were the whole. */
	const struct idmap *focus;
};

/* Keeps the nodes that have the largest share of either side. No kept node's total changes. */
void flame_build(const struct flame_source *source, struct flame *out);
void flame_clear(struct flame *flame);
