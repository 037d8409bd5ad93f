/* The stored stacks of one selection, or of two, as a flame graph with names. */
#pragma once

#include "collector/query.h"
#include "profile/flame.h"

struct flame_query {
	const struct selection *sides[FLAME_SIDES]; /* the baseline may be NULL */
	size_t max_nodes;
	const struct function_list *focus; /* may be NULL; see struct flame_source */
};

/* All zeros is empty. */
struct named_flame {
	struct flame flame;
	struct function_list functions; /* in the order of flame.functions */
	uint64_t samples[FLAME_SIDES];	/* 0 for a side that is absent or has none */
};

int query_flame(struct store *store, const struct flame_query *query, struct named_flame *out,
		struct error *error);
void named_flame_clear(struct named_flame *named);
