#include "detector/shift/relatives.h"

#include <math.h>

/* A relative that carries less of the change cannot be its cause. */
#define MIN_PART 0.15
#define MIN_PARENT_PART 0.005

struct tally {
	double change, distance, weight, heaviest;
	uint32_t link;
	const struct diff_node *last; /* the latest node of the position that counted */
	uint32_t open_until;
};

struct search {
	const struct stack_diff *diff;
	double sign;
	bool trees_show_it;
	struct tally *callers, *callees, *parents, *children;
};

static double change_in(const struct search *search, const double shares[2])
{
	return search->trees_show_it ? search->sign * (shares[AFTER] - shares[BEFORE]) :
				       shares[AFTER] + shares[BEFORE];
}

static void tally_add(struct tally *tally, double change, uint32_t distance, uint32_t link)
{
	tally->change += change;
	tally->weight += MAX(change, 0);
	tally->distance += MAX(change, 0) * distance;
	if (change > tally->heaviest) {
		tally->heaviest = change;
		tally->link = link;
	}
}

static void tally_callers(struct search *search, const struct diff_node *node, double change)
{
	const struct diff_node *nodes = search->diff->nodes.items;

	tally_add(&search->parents[nodes[node->parent].function], change, 1, node->function);
	for (const struct diff_node *callee = node; callee->depth > 1;
	     callee = &nodes[callee->parent]) {
		const struct diff_node *caller = &nodes[callee->parent];
		struct tally *tally = &search->callers[caller->function];

		if (tally->last != node)
			tally_add(tally, change, node->depth - caller->depth, callee->function);
		tally->last = node;
	}
}

static void tally_callees(struct search *search, const struct diff_node *node)
{
	const struct stack_diff *diff = search->diff;

	for (uint32_t n = (uint32_t)(node - diff->nodes.items) + 1; n < node->end; n++) {
		const struct diff_node *callee = &diff->nodes.items[n];
		struct tally *tally = &search->callees[callee->function];
		double shares[] = {
			diff->uncovered[callee->end][BEFORE] - diff->uncovered[n][BEFORE],
			diff->uncovered[callee->end][AFTER] - diff->uncovered[n][AFTER]
		};

		if (callee->depth == node->depth + 1)
			tally_add(&search->children[callee->function], change_in(search, shares), 1,
				  node->function);
		if (n < tally->open_until)
			continue;
		tally->open_until = callee->end;
		tally_add(tally, change_in(search, shares), callee->depth - node->depth,
			  diff->nodes.items[callee->parent].function);
	}
}

static int compare_relatives(const void *left, const void *right)
{
	const struct relative *a = left, *b = right;

	if (a->distance != b->distance)
		return COMPARE(a->distance, b->distance);
	return COMPARE(b->part, a->part) ?: COMPARE(a->function, b->function);
}

static void collect(const struct stack_diff *diff, const struct tally *tallies, uint32_t own,
		    double total, double min_part, struct relative_list *out)
{
	for (uint32_t f = 0; f + 1 < diff->function_count; f++)
		if (f != own && tallies[f].change >= min_part * total &&
		    tallies[f].link + 1 < diff->function_count)
			*LIST_ADD(out) = (struct relative){
				f, tallies[f].link, MIN(tallies[f].change / total, 1),
				tallies[f].distance / tallies[f].weight,
				stack_diff_weigh(diff, (struct position){ f }).all[AFTER]
			};
	mem_sort(out->items, out->count, sizeof(*out->items), compare_relatives);
}

static void trace_path(struct relatives *out, const struct stack_diff *diff,
		       const struct diff_node *node)
{
	const struct diff_node *nodes = diff->nodes.items;

	for (; node->depth; node = &nodes[node->parent])
		if (node->function + 1 < diff->function_count &&
		    node->function != nodes[node->parent].function)
			*LIST_ADD(&out->path) = node->function;
	for (size_t i = 0, j = out->path.count; i + 1 < j--; i++) {
		uint32_t swapped = out->path.items[i];

		out->path.items[i] = out->path.items[j];
		out->path.items[j] = swapped;
	}
}

void relatives_find(struct relatives *out, const struct stack_diff *diff, struct position position,
		    double sign, bool trees_show_it)
{
	AUTO_FREE struct tally *callers = xcalloc(diff->function_count, sizeof(*callers));
	AUTO_FREE struct tally *callees = xcalloc(diff->function_count, sizeof(*callees));
	AUTO_FREE struct tally *parents = xcalloc(diff->function_count, sizeof(*parents));
	AUTO_FREE struct tally *children = xcalloc(diff->function_count, sizeof(*children));
	struct search search = { diff, sign, trees_show_it, callers, callees, parents, children };
	const struct diff_node *heaviest = NULL;
	double total = 0, most = 0;

	*out = (struct relatives){};
	EACH_DIFF_NODE(node, diff, position.function)
	{
		double change = change_in(
			&search, stack_diff_weigh_node(diff, node, position.measure).uncovered);

		if (!change)
			continue;
		total += change;
		heaviest = change > most ? node : heaviest;
		most = MAX(most, change);
		tally_callers(&search, node, change);
		if (position.measure == MEASURE_INCLUSIVE)
			tally_callees(&search, node);
	}
	if (!heaviest || total <= 0) {
		*LIST_ADD(&out->path) = position.function;
		return;
	}
	collect(diff, callers, position.function, total, MIN_PART, &out->callers);
	collect(diff, callees, position.function, total, MIN_PART, &out->callees);
	collect(diff, parents, position.function, total, MIN_PARENT_PART, &out->parents);
	collect(diff, children, position.function, total, MIN_PARENT_PART, &out->children);
	trace_path(out, diff, heaviest);
}

void relatives_clear(struct relatives *relatives)
{
	free(relatives->callers.items);
	free(relatives->callees.items);
	free(relatives->parents.items);
	free(relatives->children.items);
	free(relatives->path.items);
}

const struct relative *relative_list_find(const struct relative_list *list, uint32_t function)
{
	LIST_EACH(relative, list)
		if (relative->function == function)
			return relative;
	return NULL;
}
