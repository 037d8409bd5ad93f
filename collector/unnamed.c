#include "collector/unnamed.h"

#include <string.h>

#include "profile/profile.h"
#include "schema/wire.h"
#include "store/catalog.h"

/* Each costs a look-up, for each of a fleet's services. */
#define LEAVES 64

struct leaf {
	uint64_t function;
	double self_ns;
};

struct leaves {
	struct leaf *items;
	size_t count, capacity;
};

static void leaves_clear(struct leaves *leaves)
{
	free(leaves->items);
}

static int compare_leaves(const void *a, const void *b)
{
	return COMPARE(((const struct leaf *)b)->self_ns, ((const struct leaf *)a)->self_ns);
}

static void find_costliest(const struct calltree *tree, struct leaves *leaves)
{
	AUTO_CLEAR(idmap) struct idmap positions = {};

	for (size_t i = CALLTREE_ROOT + 1; i < tree->nodes.count; i++) {
		const struct calltree_node *node = &tree->nodes.items[i];

		if (!node->self_ns)
			continue;
		uint32_t position = idmap_add(&positions, node->function, (uint32_t)leaves->count);
		if (position >= leaves->count)
			LIST_ADD(leaves)->function = node->function;
		leaves->items[position].self_ns += (double)node->self_ns;
	}
	mem_sort(leaves->items, leaves->count, sizeof(struct leaf), compare_leaves);
	leaves->count = MIN(leaves->count, LEAVES);
}

static struct unnamed_leaves tally(const struct leaves *leaves, const struct function *functions,
				   struct strtab *texts)
{
	AUTO_CLEAR(strtab) struct strtab modules = {};
	double module_ns[LEAVES + 1] = {}, unnamed_ns = 0, total_ns = 0;
	uint32_t worst = 0;

	for (size_t i = 0; i < leaves->count; i++) {
		const struct function *function = &functions[i];

		total_ns += leaves->items[i].self_ns;
		if (!(function->flags & FRAME_FLAG_UNNAMED) &&
		    strcmp(function->name, FRAME_UNKNOWN) != 0)
			continue;
		uint32_t module = strtab_add(&modules, function->module);
		unnamed_ns += leaves->items[i].self_ns;
		module_ns[module] += leaves->items[i].self_ns;
		worst = module_ns[module] > module_ns[worst] ? module : worst;
	}
	return (struct unnamed_leaves){ total_ns > 0 ? unnamed_ns / total_ns : 0,
					strtab_keep(texts, strtab_get(&modules, worst)) };
}

static double inclusive_share(const struct calltree *tree, const char *name)
{
	AUTO_FREE bool *is_under = xcalloc(tree->nodes.count, sizeof(*is_under));
	uint64_t function = function_id(name, "");
	double under_ns = 0, total_ns = 0;

	for (size_t i = CALLTREE_ROOT + 1; i < tree->nodes.count; i++) {
		const struct calltree_node *node = &tree->nodes.items[i];

		is_under[i] = node->function == function || is_under[node->parent];
		under_ns += is_under[i] ? (double)node->self_ns : 0;
		total_ns += (double)node->self_ns;
	}
	return total_ns > 0 ? under_ns / total_ns : 0;
}

int unnamed_leaves_read(struct store *store, const struct stacks_query *query, struct strtab *texts,
			struct unnamed_leaves *out, struct error *error)
{
	AUTO(calltree) struct calltree *tree = calltree_new();
	AUTO_CLEAR(function_list) struct function_list functions = {};
	AUTO_CLEAR(leaves) struct leaves leaves = {};
	uint64_t ids[LEAVES];
	int err = store_read_stacks(store, query, tree, error);

	if (err)
		return err;
	find_costliest(tree, &leaves);
	for (size_t i = 0; i < leaves.count; i++)
		ids[i] = leaves.items[i].function;
	err = store_get_functions(store, ids, leaves.count, &functions, error);
	if (err)
		return err;
	*out = tally(&leaves, functions.items, texts);
	out->node_without_flags = inclusive_share(tree, FRAME_NODE_WITHOUT_FLAGS);
	out->jvm_without_flags = inclusive_share(tree, FRAME_JVM_WITHOUT_FLAGS);
	return 0;
}
