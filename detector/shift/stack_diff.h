/* The stacks of a comparison's two sides in one tree, with what has been explained marked off. */
#pragma once

#include "detector/shift/design.h"
#include "profile/calltree.h"

struct diff_node {
	uint32_t function; /* a position in the history, or one past the last for any other */
	uint32_t parent;
	uint32_t end;	   /* its subtree is the nodes up to here */
	uint32_t depth;	   /* 0 for the root, which stands above every stack */
	bool is_outermost; /* no caller of it is the same function */
	bool is_covered;
	double self[2]; /* as a share of the before side, and against the bulk of the after side */
};

struct stack_diff {
	size_t function_count;	      /* one more than the history's */
	LIST(struct diff_node) nodes; /* depth first */
	/* The nodes of function f are by_function[starts[f]] up to by_function[starts[f + 1]]. */
	uint32_t *by_function, *starts;
	double (*all)[2], (*uncovered)[2]; /* the sums over the nodes before each */
};

void stack_diff_build(struct stack_diff *diff, const struct history *history,
		      const struct calltree *const trees[2], double scale);
void stack_diff_clear(struct stack_diff *diff);

/* A function's stacks, or with MEASURE_SELF those that end in it. */
struct position {
	uint32_t function;
	enum measure measure;
};

#define EACH_DIFF_NODE(node, diff, function)                                       \
	for (const uint32_t *at_ = (diff)->by_function + (diff)->starts[function]; \
	     at_ < (diff)->by_function + (diff)->starts[(function) + 1]; at_++)    \
		for (const struct diff_node *node = &(diff)->nodes.items[*at_]; node; node = NULL)

struct weight {
	double all[2], uncovered[2];
};

/* What this node of the position's function holds of the position; zero if an outer node has it. */
struct weight stack_diff_weigh_node(const struct stack_diff *diff, const struct diff_node *node,
				    enum measure measure);
struct weight stack_diff_weigh(const struct stack_diff *diff, struct position position);
void stack_diff_cover(struct stack_diff *diff, struct position position);
void stack_diff_uncover(struct stack_diff *diff);
/* How many different functions it calls that each take at least min_part of its time. */
size_t stack_diff_fan_out(const struct stack_diff *diff, uint32_t function, double min_part);
