/* What shares are measured against: the bulk's own share, cell by cell. */
#pragma once

#include "detector/shift/bulk.h"
#include "detector/shift/design.h"

struct yardstick {
	double scale;
	double *lengths; /* for each cell of the history, the bulk's share over the before side's */
	double habit; /* what is left of the scale once those are accounted for: the hosts' doing */
};

/* functions has one for each of the history's. scale is a position in the bulk. */
struct yardstick yardstick_new(const struct design *design, const struct bulk *bulk, size_t scale,
			       const struct bulk_function *functions);
void yardstick_clear(struct yardstick *yardstick);
/* What a function that did not move has its share multiplied by in this cell. */
double yardstick_at(const struct yardstick *yardstick, const struct design *design, size_t cell);
