#include "detector/shift/stack_diff.h"

struct merged {
	struct calltree *tree;
	double (*self)[2];
};

static void merge_side(struct merged *merged, const struct calltree *side_tree, int side,
		       double scale)
{
	AUTO_FREE uint32_t *places = xcalloc(side_tree->nodes.count, sizeof(*places));
	double total = 0;

	LIST_EACH(node, &side_tree->nodes)
		total += (double)node->self_ns;
	for (size_t n = 1; n < side_tree->nodes.count && total; n++) {
		const struct calltree_node *node = &side_tree->nodes.items[n];

		places[n] = calltree_child(merged->tree, places[node->parent], node->function);
		merged->self[places[n]][side] += (double)node->self_ns / total / scale;
	}
}

static void add_nodes(struct stack_diff *diff, const struct history *history,
		      const struct merged *merged)
{
	size_t count = merged->tree->nodes.count;
	AUTO_FREE uint32_t *order = calltree_preorder(merged->tree);
	AUTO_FREE uint32_t *places = xcalloc(count, sizeof(*places));

	for (uint32_t n = 0; n < count; n++) {
		const struct calltree_node *node = &merged->tree->nodes.items[order[n]];
		uint32_t function = n ? idmap_get(&history->function_index, node->function) :
					IDMAP_NONE;
		uint32_t parent = n ? places[node->parent] : 0;
		uint32_t depth = n ? diff->nodes.items[parent].depth + 1 : 0;

		places[order[n]] = n;
		*LIST_ADD(&diff->nodes) = (struct diff_node){
			MIN(function, (uint32_t)diff->function_count - 1),
			parent,
			n + 1,
			depth,
			.self = { merged->self[order[n]][BEFORE], merged->self[order[n]][AFTER] },
		};
	}
	for (size_t n = count; n-- > 1;) {
		struct diff_node *node = &diff->nodes.items[n],
				 *parent = &diff->nodes.items[node->parent];

		parent->end = MAX(parent->end, node->end);
	}
}

static void index_functions(struct stack_diff *diff)
{
	AUTO_FREE uint32_t *filled = xcalloc(diff->function_count, sizeof(*filled));
	AUTO_FREE uint32_t *open_until = xcalloc(diff->function_count, sizeof(*open_until));

	diff->starts = xcalloc(diff->function_count + 1, sizeof(*diff->starts));
	diff->by_function = xcalloc(diff->nodes.count, sizeof(*diff->by_function));
	LIST_EACH(node, &diff->nodes)
		diff->starts[node->function + 1]++;
	for (size_t f = 0; f < diff->function_count; f++)
		diff->starts[f + 1] += diff->starts[f];
	for (uint32_t n = 0; n < diff->nodes.count; n++) {
		struct diff_node *node = &diff->nodes.items[n];

		diff->by_function[diff->starts[node->function] + filled[node->function]++] = n;
		node->is_outermost = n >= open_until[node->function];
		open_until[node->function] = MAX(open_until[node->function], node->end);
	}
}

static void sum_uncovered(const struct stack_diff *diff, double (*sums)[2])
{
	for (size_t n = 0; n < diff->nodes.count; n++)
		for (int side = BEFORE; side <= AFTER; side++)
			sums[n + 1][side] = sums[n][side] +
					    (diff->nodes.items[n].is_covered ?
						     0 :
						     diff->nodes.items[n].self[side]);
}

void stack_diff_build(struct stack_diff *diff, const struct history *history,
		      const struct calltree *const trees[2], double scale)
{
	AUTO(calltree) struct calltree *tree = calltree_new();
	AUTO_FREE double(*self)[2] = xcalloc(trees[BEFORE]->nodes.count + trees[AFTER]->nodes.count,
					     sizeof(*self));
	struct merged merged = { tree, self };

	*diff = (struct stack_diff){ history->functions.count + 1 };
	merge_side(&merged, trees[BEFORE], BEFORE, 1);
	merge_side(&merged, trees[AFTER], AFTER, scale);
	add_nodes(diff, history, &merged);
	index_functions(diff);
	diff->all = xcalloc(diff->nodes.count + 1, sizeof(*diff->all));
	diff->uncovered = xcalloc(diff->nodes.count + 1, sizeof(*diff->uncovered));
	sum_uncovered(diff, diff->all);
	sum_uncovered(diff, diff->uncovered);
}

void stack_diff_clear(struct stack_diff *diff)
{
	free(diff->nodes.items);
	free(diff->by_function);
	free(diff->starts);
	free(diff->all);
	free(diff->uncovered);
	*diff = (struct stack_diff){};
}

static size_t end_of(const struct stack_diff *diff, const struct diff_node *node,
		     enum measure measure)
{
	size_t first = (size_t)(node - diff->nodes.items);

	return measure == MEASURE_SELF ? first + 1 : node->is_outermost ? node->end : first;
}

struct weight stack_diff_weigh_node(const struct stack_diff *diff, const struct diff_node *node,
				    enum measure measure)
{
	size_t first = (size_t)(node - diff->nodes.items), end = end_of(diff, node, measure);
	struct weight weight;

	for (int side = BEFORE; side <= AFTER; side++) {
		weight.all[side] = diff->all[end][side] - diff->all[first][side];
		weight.uncovered[side] = diff->uncovered[end][side] - diff->uncovered[first][side];
	}
	return weight;
}

struct weight stack_diff_weigh(const struct stack_diff *diff, struct position position)
{
	struct weight sum = {};

	EACH_DIFF_NODE(node, diff, position.function)
	{
		struct weight weight = stack_diff_weigh_node(diff, node, position.measure);

		for (int side = BEFORE; side <= AFTER; side++) {
			sum.all[side] += weight.all[side];
			sum.uncovered[side] += weight.uncovered[side];
		}
	}
	return sum;
}

void stack_diff_cover(struct stack_diff *diff, struct position position)
{
	EACH_DIFF_NODE(node, diff, position.function)
	for (size_t n = (size_t)(node - diff->nodes.items);
	     n < end_of(diff, node, position.measure); n++)
		diff->nodes.items[n].is_covered = true;
	sum_uncovered(diff, diff->uncovered);
}

void stack_diff_uncover(struct stack_diff *diff)
{
	LIST_EACH(node, &diff->nodes)
		node->is_covered = false;
	sum_uncovered(diff, diff->uncovered);
}

size_t stack_diff_fan_out(const struct stack_diff *diff, uint32_t function, double min_part)
{
	AUTO_FREE double *shares = xcalloc(diff->function_count, sizeof(*shares));
	double own = stack_diff_weigh(diff, (struct position){ function }).all[AFTER];
	size_t count = 0;

	EACH_DIFF_NODE(node, diff, function)
	for (const struct diff_node *child = node + 1; child < diff->nodes.items + node->end;
	     child = diff->nodes.items + child->end)
		shares[child->function] += diff->all[child->end][AFTER] -
					   diff->all[child - diff->nodes.items][AFTER];
	for (size_t f = 0; f < diff->function_count; f++)
		count += shares[f] > min_part * own;
	return count;
}
