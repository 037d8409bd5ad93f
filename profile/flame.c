#include "profile/flame.h"

/* Both sides' stacks in one tree. */
struct overlay {
	struct calltree *tree;
	uint64_t *self_ns[FLAME_SIDES];
	double *weights; /* never more than the parent's */
};

static void overlay_clear(struct overlay *overlay)
{
	calltree_free(overlay->tree);
	for (enum flame_side side = 0; side < FLAME_SIDES; side++)
		free(overlay->self_ns[side]);
	free(overlay->weights);
}

static void add_side(struct overlay *overlay, enum flame_side side, const struct calltree *tree)
{
	AUTO_FREE uint32_t *placed = xcalloc(tree->nodes.count, sizeof(*placed));

	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct calltree_node *node = &tree->nodes.items[i];

		if (i != CALLTREE_ROOT)
			placed[i] = calltree_child(overlay->tree, placed[node->parent],
						   node->function);
		overlay->self_ns[side][placed[i]] = node->self_ns;
	}
}

/* Raises each weight to the node's share of the time in the marked nodes, or in all for NULL. */
static void weigh(struct overlay *overlay, enum flame_side side, const bool *marks)
{
	size_t count = overlay->tree->nodes.count;
	AUTO_FREE double *totals = xcalloc(count, sizeof(*totals));

	for (size_t i = count; i--;) {
		totals[i] += !marks || marks[i] ? (double)overlay->self_ns[side][i] : 0;
		if (i != CALLTREE_ROOT)
			totals[overlay->tree->nodes.items[i].parent] += totals[i];
	}
	for (size_t i = 0; totals[CALLTREE_ROOT] > 0 && i < count; i++)
		overlay->weights[i] = MAX(overlay->weights[i], totals[i] / totals[CALLTREE_ROOT]);
}

/* A mark for each node in or below a function of the focus, for the caller to free. */
static bool *mark_focus(const struct calltree *tree, const struct idmap *focus)
{
	bool *marks = xcalloc(tree->nodes.count, sizeof(*marks));

	for (size_t i = CALLTREE_ROOT + 1; focus && i < tree->nodes.count; i++)
		marks[i] = marks[tree->nodes.items[i].parent] ||
			   idmap_get(focus, tree->nodes.items[i].function) != IDMAP_NONE;
	return marks;
}

static void overlay_fill(struct overlay *overlay, const struct flame_source *source)
{
	const struct calltree *const *trees = source->trees;
	size_t most = trees[FLAME_CANDIDATE]->nodes.count +
		      (trees[FLAME_BASELINE] ? trees[FLAME_BASELINE]->nodes.count : 0);

	overlay->tree = calltree_new();
	overlay->weights = xcalloc(most, sizeof(*overlay->weights));
	for (enum flame_side side = 0; side < FLAME_SIDES; side++) {
		overlay->self_ns[side] = xcalloc(most, sizeof(uint64_t));
		if (trees[side])
			add_side(overlay, side, trees[side]);
	}

	AUTO_FREE bool *marks = mark_focus(overlay->tree, source->focus);
	for (enum flame_side side = 0; side < FLAME_SIDES; side++) {
		weigh(overlay, side, NULL);
		weigh(overlay, side, marks);
	}
}

struct ranked {
	double weight;
	uint32_t node;
};

/* A parent comes before its children, also where they weigh the same. */
static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->node, b->node);
}

/* A mark for each node to keep, for the caller to free. */
static bool *choose(const struct overlay *overlay, size_t max_nodes)
{
	size_t count = overlay->tree->nodes.count;
	AUTO_FREE struct ranked *ranking = xcalloc(count, sizeof(*ranking));
	bool *kept = xcalloc(count, sizeof(*kept));

	for (uint32_t i = 0; i < count; i++)
		ranking[i] = (struct ranked){ overlay->weights[i], i };
	if (count > max_nodes)
		mem_sort(ranking, count, sizeof(*ranking), compare_ranked);
	for (size_t i = 0; i < MIN(count, max_nodes); i++)
		kept[ranking[i].node] = ranking[i].weight > 0;
	return kept;
}

static uint32_t add_node(struct flame *flame, struct idmap *positions, uint32_t parent,
			 uint64_t function)
{
	uint32_t at = idmap_add(positions, function, (uint32_t)flame->functions.count);

	if (at == flame->functions.count)
		*LIST_ADD(&flame->functions) = function;
	*LIST_ADD(&flame->nodes) = (struct flame_node){ parent, at };
	return (uint32_t)flame->nodes.count - 1;
}

void flame_build(const struct flame_source *source, struct flame *out)
{
	AUTO_CLEAR(overlay) struct overlay overlay = {};
	AUTO_CLEAR(idmap) struct idmap positions = {};

	overlay_fill(&overlay, source);

	AUTO_FREE bool *kept = choose(&overlay, source->max_nodes);
	AUTO_FREE uint32_t *placed = xcalloc(overlay.tree->nodes.count, sizeof(*placed));
	*LIST_ADD(&out->nodes) = (struct flame_node){};
	for (size_t i = 0; i < overlay.tree->nodes.count; i++) {
		const struct calltree_node *node = &overlay.tree->nodes.items[i];

		if (i != CALLTREE_ROOT && kept[i]) {
			placed[i] = add_node(out, &positions, placed[node->parent], node->function);
		} else if (i != CALLTREE_ROOT) {
			placed[i] = placed[node->parent];
			out->folded_nodes += overlay.weights[i] > 0;
		}
		for (enum flame_side side = 0; side < FLAME_SIDES; side++)
			out->nodes.items[placed[i]].self_ns[side] += overlay.self_ns[side][i];
	}
}

void flame_clear(struct flame *flame)
{
	free(flame->nodes.items);
	free(flame->functions.items);
	*flame = (struct flame){};
}
