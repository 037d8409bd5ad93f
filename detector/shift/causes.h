/*
 * Inclusive shares move every caller and callee. This finds a small set of stack positions that
 * explains them all: it takes the position whose stacks changed most surprisingly, sets those
 * stacks aside, and repeats while any change is left that could not be chance.
 */
#pragma once

#include "detector/shift/contrast.h"
#include "detector/shift/relatives.h"

/* Each class is used up before the next is looked at. */
enum precedence {
	PRECEDENCE_GIVEN, /* a cause already, whatever is left of it */
	PRECEDENCE_CERTAIN,
	PRECEDENCE_LIKELY,
};

struct candidate {
	struct effect effect; /* of one function */
	double preference;    /* about 1; settles what the stacks cannot */
	enum precedence precedence;
	void *tag; /* the caller's */
};

struct cause {
	const struct candidate *candidate;
	double change; /* what was left of its effect when it was taken */
	struct relatives relatives;
	LIST(const struct candidate *) explained;
};

struct cause_list {
	struct cause *items;
	size_t count, capacity;
};

/*
 * Replaces the list, and covers the causes' stacks in diff. The candidates must outlive the list.
 * is_foreign has a mark for each function: a change in such a one is put down to its caller, if it
 * has mainly one.
 */
void causes_find(struct cause_list *out, struct stack_diff *diff,
		 const struct candidate *candidates, size_t count, const bool *is_foreign,
		 double min_change);
void cause_list_clear(struct cause_list *list);

static inline struct position effect_position(const struct effect *effect)
{
	return (struct position){ effect->subject.functions[0], effect->subject.measure };
}

/* In Poisson deviance for one sample a side: high for a change that is large beside its level. */
double causes_surprise(double level, double change);
