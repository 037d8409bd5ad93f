/* The callers through which a position's change came, and the callees into which it went. */
#pragma once

#include "detector/shift/stack_diff.h"

struct relative {
	uint32_t function;
	uint32_t link;	 /* the next function on the way to the position */
	double part;	 /* of the change that passes through it */
	double distance; /* in calls, on average */
	double share;	 /* its own, after the change */
};

struct relative_list {
	struct relative *items; /* the nearest first */
	size_t count, capacity;
};

struct relatives {
	struct relative_list callers, callees;
	struct relative_list parents, children; /* the direct ones, down to the minor ones */
	LIST(uint32_t) path; /* that holds most of the change, from the root; a function that calls
				itself is in it once */
};

/*
 * Looks only at uncovered stacks. `sign` is the change's. If the trees do not show the change
 * themselves, as when the sides have other hosts, it is taken to be spread like the CPU time.
 */
void relatives_find(struct relatives *out, const struct stack_diff *diff, struct position position,
		    double sign, bool trees_show_it);
void relatives_clear(struct relatives *relatives);
/* NULL if absent. */
const struct relative *relative_list_find(const struct relative_list *list, uint32_t function);
