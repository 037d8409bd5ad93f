#include "profile/calltree.h"

struct calltree *calltree_new(void)
{
	struct calltree *tree = xcalloc(1, sizeof(*tree));

	*LIST_ADD(&tree->nodes) = (struct calltree_node){};
	return tree;
}

void calltree_free(struct calltree *tree)
{
	if (!tree)
		return;
	free(tree->nodes.items);
	idmap_clear(&tree->children);
	free(tree);
}

void calltree_reserve(struct calltree *tree, size_t nodes, size_t stacks)
{
	LIST_RESERVE(&tree->nodes, nodes);
	idmap_reserve(&tree->children, tree->children.count + stacks);
}

uint32_t calltree_other_child(struct calltree *tree, uint32_t parent, uint64_t function)
{
	uint32_t next = (uint32_t)tree->nodes.count;

	if (!tree->nodes.items[parent].first_child) {
		tree->nodes.items[parent].first_child = next;
		*LIST_ADD(&tree->nodes) = (struct calltree_node){ function, 0, parent };
		return next;
	}
	for (uint64_t key = function + parent * 0xbf58476d1ce4e5b9;; key++) {
		uint32_t at = idmap_add(&tree->children, key, next);

		if (at == next) {
			*LIST_ADD(&tree->nodes) = (struct calltree_node){ function, 0, parent };
			return at;
		}
		if (tree->nodes.items[at].function == function &&
		    tree->nodes.items[at].parent == parent)
			return at;
	}
}

void calltree_add(struct calltree *tree, const struct calltree *other)
{
	AUTO_FREE uint32_t *placed = xcalloc(other->nodes.count, sizeof(*placed));

	for (size_t i = 0; i < other->nodes.count; i++) {
		const struct calltree_node *node = &other->nodes.items[i];

		if (i != CALLTREE_ROOT)
			placed[i] = calltree_child(tree, placed[node->parent], node->function);
		tree->nodes.items[placed[i]].self_ns += node->self_ns;
	}
}

uint64_t *calltree_totals(const struct calltree *tree)
{
	uint64_t *totals = xcalloc(tree->nodes.count, sizeof(*totals));

	for (size_t i = tree->nodes.count; i--;) {
		totals[i] += tree->nodes.items[i].self_ns;
		if (i != CALLTREE_ROOT)
			totals[tree->nodes.items[i].parent] += totals[i];
	}
	return totals;
}

uint32_t *calltree_preorder(const struct calltree *tree)
{
	const struct calltree_node *nodes = tree->nodes.items;
	size_t count = tree->nodes.count;
	uint32_t *order = xcalloc(count, sizeof(*order));
	AUTO_FREE uint32_t *below = xcalloc(count, sizeof(*below));
	AUTO_FREE uint32_t *next_place = xcalloc(count, sizeof(*next_place));

	for (size_t i = count - 1; i > CALLTREE_ROOT; i--)
		below[nodes[i].parent] += below[i] + 1;
	next_place[CALLTREE_ROOT] = 1;
	for (uint32_t i = 1; i < count; i++) {
		uint32_t place = next_place[nodes[i].parent];

		order[place] = i;
		next_place[i] = place + 1;
		next_place[nodes[i].parent] += below[i] + 1;
	}
	return order;
}

void calltree_round(struct calltree *tree, uint64_t unit_ns, uint64_t phase)
{
	AUTO_FREE uint32_t *order = calltree_preorder(tree);
	uint64_t carry = phase % unit_ns;

	for (size_t i = 0; i < tree->nodes.count; i++) {
		struct calltree_node *node = &tree->nodes.items[order[i]];

		if (!node->self_ns)
			continue;
		uint64_t due = carry + node->self_ns;
		carry = due % unit_ns;
		node->self_ns = due - carry;
	}
}

static size_t count_above(const uint64_t *totals, size_t count, uint64_t threshold)
{
	size_t above = 0;

	for (size_t i = 1; i < count; i++)
		above += totals[i] > threshold;
	return above;
}

/* Within 2% of the lowest threshold that at most max_nodes exceed. */
static uint64_t find_threshold(const uint64_t *totals, size_t count, size_t max_nodes)
{
	uint64_t low = 0, high = totals[CALLTREE_ROOT];

	while (high - low > 1 + low / 50) {
		uint64_t middle = low ? low + (high - low) / 2 : high / 16;

		middle = MAX(middle, low + 1);
		if (count_above(totals, count, middle) > max_nodes)
			low = middle;
		else
			high = middle;
	}
	return high;
}

void calltree_fold_rare(struct calltree *tree, size_t max_nodes)
{
	struct calltree_node *nodes = tree->nodes.items;
	size_t count = tree->nodes.count;

	if (count - 1 <= max_nodes)
		return;
	AUTO_FREE uint64_t *totals = calltree_totals(tree);
	if (count_above(totals, count, 0) <= max_nodes)
		return;

	uint64_t threshold = find_threshold(totals, count, max_nodes);
	for (size_t i = count - 1; i > CALLTREE_ROOT; i--) {
		if (totals[i] > threshold)
			continue;
		nodes[nodes[i].parent].self_ns += nodes[i].self_ns;
		nodes[i].self_ns = 0;
	}
}
