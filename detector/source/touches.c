/*
 * Every version of a function has an identity, its name and tokens. A commit leads from one to the
 * next, so the commits behind a change are those connected to its old or its new version. That
 * follows renames and moves, and tells overloads and #ifdef twins apart.
 */
#include "detector/source/touches.h"

#include "base/hash.h"

struct step {
	uint32_t commit, node;
};

/* Versions that a commit or the range itself connects end up in one group. */
struct graph {
	struct idmap nodes;
	LIST(uint32_t) leaders;
	LIST(struct step) steps;
};

static void graph_clear(struct graph *graph)
{
	idmap_clear(&graph->nodes);
	free(graph->leaders.items);
	free(graph->steps.items);
}

static uint32_t group_of(struct graph *graph, uint32_t node)
{
	uint32_t *leaders = graph->leaders.items;

	while (leaders[node] != node)
		node = leaders[node] = leaders[leaders[node]];
	return node;
}

static uint32_t node_of(struct graph *graph, uint64_t key)
{
	uint32_t next = (uint32_t)graph->leaders.count, node = idmap_add(&graph->nodes, key, next);

	if (node == next)
		*LIST_ADD(&graph->leaders) = node;
	return node;
}

static uint32_t add_function(struct graph *graph, const struct function_change *change)
{
	uint32_t group = IDMAP_NONE;

	for (int side = 0; side < 2; side++) {
		const struct function_version *version = side ? &change->after : &change->before;

		if (!version->name)
			continue;
		uint32_t other = group_of(graph,
					  node_of(graph, hash_text(version->name, version->hash)));
		if (group == IDMAP_NONE)
			group = other;
		graph->leaders.items[other] = group;
	}
	return group;
}

static uint32_t add_outside(struct graph *graph, const struct outside_change *change)
{
	return node_of(graph, hash_text(change->path, 0));
}

static int add_commits(struct repo *repo, const struct commit_list *commits, struct graph *graph,
		       struct error *error)
{
	for (uint32_t i = 0; i < commits->count; i++) {
		AUTO_CLEAR(change_set) struct change_set set = {};
		int err = changes_of_commit(repo, &commits->items[i], &set, error);

		if (err)
			return err;
		LIST_EACH(change, &set.functions)
			*LIST_ADD(&graph->steps) = (struct step){ i, add_function(graph, change) };
		LIST_EACH(change, &set.outside)
			*LIST_ADD(&graph->steps) = (struct step){ i, add_outside(graph, change) };
	}
	return 0;
}

static struct touch_list copy_list(const struct touch_list *list)
{
	return (struct touch_list){ xmemdup(list->items, list->count * sizeof(*list->items)),
				    list->count, list->count };
}

static void free_lists(struct touch_list *lists, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(lists[i].items);
	free(lists);
}

static struct touch_list *list_by_group(struct graph *graph)
{
	struct touch_list *lists = xcalloc(graph->leaders.count, sizeof(*lists));

	LIST_EACH(step, &graph->steps) {
		struct touch_list *list = &lists[group_of(graph, step->node)];

		if (!list->count || list->items[list->count - 1] != step->commit)
			*LIST_ADD(list) = step->commit;
	}
	return lists;
}

int touches_find(struct repo *repo, const struct change_set *set, const struct commit_list *commits,
		 struct touches *out, struct error *error)
{
	AUTO_CLEAR(graph) struct graph graph = {};
	int err = add_commits(repo, commits, &graph, error);

	if (err)
		return err;
	LIST_EACH(change, &set->functions)
		add_function(&graph, change);
	LIST_EACH(change, &set->outside)
		add_outside(&graph, change);

	struct touch_list *lists = list_by_group(&graph);
	*out = (struct touches){ xcalloc(set->functions.count, sizeof(*lists)),
				 xcalloc(set->outside.count, sizeof(*lists)), set->functions.count,
				 set->outside.count };
	for (size_t i = 0; i < set->functions.count; i++)
		out->functions[i] =
			copy_list(&lists[add_function(&graph, &set->functions.items[i])]);
	for (size_t i = 0; i < set->outside.count; i++)
		out->outside[i] = copy_list(&lists[add_outside(&graph, &set->outside.items[i])]);
	free_lists(lists, graph.leaders.count);
	return 0;
}

void touches_clear(struct touches *touches)
{
	free_lists(touches->functions, touches->function_count);
	free_lists(touches->outside, touches->outside_count);
	*touches = (struct touches){};
}
