/*
 * Which commit of a graph brought a slowdown, from measurements that may each be wrong. No step is
 * ever final: every commit keeps a probability, and the next measurement goes where it tells most.
 */
#pragma once

#include <stdint.h>

#include "base/mem.h"

#define NO_COMMIT SIZE_MAX

struct bisection_commit {
	uint32_t slow, fast; /* how many of its runs were nearer the bad end, and the good end */
	double suspicion;    /* from other evidence, 0 to 1; it only guides the order */
	bool is_skipped;     /* it cannot be measured */
	bool is_spent;	     /* it may not be measured any more */
	bool is_cleared;     /* it was shown to be no slower than its parent */
};

/* Parents come before children. The last commit has all the others, and is known to be slow. */
struct bisection {
	struct bisection_commit *commits;
	size_t count;
	uint64_t *ancestry; /* a row of bits for each commit */
};

void bisection_init(struct bisection *bisection, size_t count);
void bisection_clear(struct bisection *bisection);
/* All of a parent's own parents must have been added. */
void bisection_add_parent(struct bisection *bisection, size_t child, size_t parent);
/* Whether `ancestor` is that commit or in its history. */
bool bisection_has(const struct bisection *bisection, size_t commit, size_t ancestor);

/* The logarithm of the odds that a commit is slow, by its own runs alone. */
double bisection_log_odds(const struct bisection_commit *commit);
/* Whether a visit that has measured it so many times has done enough. */
bool bisection_may_move_on(const struct bisection_commit *commit, size_t measured);
/* The commit to measure next, or NO_COMMIT if none would tell more. */
size_t bisection_choose(const struct bisection *bisection);

struct culprit_list {
	struct culprit {
		size_t commit;
		double probability;
	} * items; /* oldest first */
	size_t count, capacity;
};

/* The commits that the measurements have not ruled out. The caller frees the items. */
struct culprit_list bisection_culprits(const struct bisection *bisection);
