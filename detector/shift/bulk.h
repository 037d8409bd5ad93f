/*
 * Shares sum to one, so when one function gets cheaper every other share rises. The bulk is the
 * functions that did not move, and its scale is what their shares were all multiplied by.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One function's self samples. */
struct bulk_function {
	double before;
	double expected; /* on the after side, had its share stayed the same */
	double after;
	bool abstains; /* its inclusive count went another way, as when a callee is inlined */
};

#define BULK_MAX_SCALES 3

struct bulk {
	/*
	 * The first is the majority's. Where most of a program moves together it is the minority
	 * that stood still, so its scale, below or above, is offered as well.
	 */
	double scales[BULK_MAX_SCALES];
	size_t count;
	double centers[BULK_MAX_SCALES], spread; /* of the members' log ratios */
};

struct bulk bulk_find(const struct bulk_function *functions, size_t count);
bool bulk_has(const struct bulk *bulk, size_t scale, const struct bulk_function *function);
