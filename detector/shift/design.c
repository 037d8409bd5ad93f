#include "detector/shift/design.h"

#include <math.h>

double design_share(const struct design *design, uint32_t function, enum measure measure,
		    enum role role, int64_t from, int64_t to)
{
	const float *counts = history_counts(design->history, function, measure);
	double count = 0, samples = 0;

	for (size_t c = 0; c < design->history->cells.count; c++) {
		const struct history_cell *cell = &design->history->cells.items[c];

		if (design->cells[c].role != role || cell->time < from || cell->time >= to)
			continue;
		count += counts[c];
		samples += cell->samples;
	}
	return samples ? MIN(count / samples, 1) : NAN;
}
