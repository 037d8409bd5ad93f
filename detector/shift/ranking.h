/* Every function's sums on the two sides of a design, the largest first, and the bulk among them.
 */
#pragma once

#include "detector/shift/bulk.h"
#include "detector/shift/pairing.h"

/* A function's self is its own subject where it is less than this part of the inclusive count. */
#define DISTINCT_SELF 0.9

struct ranked {
	uint32_t function;
	enum measure measure;
	double counts[2];
	double habit;
	double share; /* the larger of the two */
};

struct ranking {
	const struct design *design;
	struct pairing *pairing;
	double samples[2], faulty[2];
	LIST(struct ranked) subjects;
	LIST(struct ranked) leaves;   /* the self counts that are large on both sides */
	struct bulk_function *selves; /* one for each function */
	struct bulk bulk;
};

/* False, with nothing to clear, if a side has no samples. */
bool ranking_build(struct ranking *ranking, const struct design *design,
		   struct panel_reader reader);
void ranking_clear(struct ranking *ranking);
