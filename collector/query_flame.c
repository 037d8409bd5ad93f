#include "collector/query_flame.h"

#include "collector/query_profile.h"
#include "store/samples.h"

static int read_flame(struct store *store, const struct flame_query *query, struct named_flame *out,
		      struct error *error)
{
	AUTO(calltree) struct calltree *baseline = calltree_new();
	AUTO(calltree) struct calltree *candidate = calltree_new();
	AUTO_CLEAR(idmap) struct idmap focus = {};
	struct calltree *trees[FLAME_SIDES] = { baseline, candidate };

	for (enum flame_side side = 0; side < FLAME_SIDES; side++) {
		struct stack_totals totals = {};
		int err = query->sides[side] ? query_stacks(store, query->sides[side], trees[side],
							    &totals, error) :
					       0;

		if (err)
			return err;
		out->samples[side] = (uint64_t)totals.samples;
	}
	for (size_t i = 0; query->focus && i < query->focus->count; i++)
		idmap_add(&focus, query->focus->items[i].id, 0);
	flame_build(&(struct flame_source){ { baseline, candidate }, query->max_nodes, &focus },
		    &out->flame);
	return store_get_functions(store, out->flame.functions.items, out->flame.functions.count,
				   &out->functions, error);
}

int query_flame(struct store *store, const struct flame_query *query, struct named_flame *out,
		struct error *error)
{
	int err = store_begin_snapshot(store, error);

	if (err)
		return err;
	err = read_flame(store, query, out, error);
	store_end_snapshot(store);
	return err;
}

void named_flame_clear(struct named_flame *named)
{
	flame_clear(&named->flame);
	function_list_clear(&named->functions);
}
