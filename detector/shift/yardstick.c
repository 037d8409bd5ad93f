#include "detector/shift/yardstick.h"

#include <math.h>

/* A cell with few samples is taken to be like its side, as if by this many more. */
#define PRIOR_SAMPLES 20.0

struct yardstick yardstick_new(const struct design *design, const struct bulk *bulk, size_t scale,
			       const struct bulk_function *functions)
{
	const struct history *history = design->history;
	const struct history_cell *cells = history->cells.items;
	double *members = xcalloc(history->cells.count, sizeof(*members));
	double sums[2] = { 1, 1 }, samples[2] = { 1, 1 };

	for (uint32_t f = 0; f < history->functions.count; f++) {
		const float *counts = history_counts(history, f, MEASURE_SELF);

		if (!bulk_has(bulk, scale, &functions[f]))
			continue;
		for (size_t c = 0; c < history->cells.count; c++)
			members[c] += counts[c];
	}
	for (size_t c = 0; c < history->cells.count; c++) {
		if (!role_is_side(design->cells[c].role))
			continue;
		sums[design->cells[c].role == ROLE_AFTER] += members[c];
		samples[design->cells[c].role == ROLE_AFTER] += cells[c].samples;
	}

	double shares[] = { sums[BEFORE] / samples[BEFORE], sums[AFTER] / samples[AFTER] };
	for (size_t c = 0; c < history->cells.count; c++)
		members[c] =
			(members[c] + PRIOR_SAMPLES * shares[design->cells[c].role == ROLE_AFTER]) /
			(cells[c].samples + PRIOR_SAMPLES) / shares[BEFORE];
	return (struct yardstick){ bulk->scales[scale], members,
				   bulk->scales[scale] * shares[BEFORE] / shares[AFTER] };
}

void yardstick_clear(struct yardstick *yardstick)
{
	free(yardstick->lengths);
}

double yardstick_at(const struct yardstick *yardstick, const struct design *design, size_t cell)
{
	return yardstick->lengths[cell] *
	       (1 + design->cells[cell].progress * (yardstick->habit - 1));
}
