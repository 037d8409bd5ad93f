#include "detector/shift/onset.h"

#include <math.h>

#include "detector/shift/split.h"
#include "detector/shift/stats.h"

/* Enough points are taken on each side to tell the levels apart by this squared score. */
#define LEVEL_EVIDENCE 60.0
#define MIN_REACH 6
/* Neighbouring points share some noise, so they say less than independent ones would. */
#define DEPENDENCE 1.5

struct onset_list onsets_weigh(const struct trace *trace)
{
	AUTO_FREE struct step_point *points = xcalloc(trace->observations.count, sizeof(*points));
	AUTO_FREE int64_t *starts = xcalloc(trace->observations.count, sizeof(*starts));
	struct onset_list onsets = {};
	size_t count = 0, middle = 0;

	LIST_EACH(seen, &trace->observations) {
		if (!role_is_side(seen->role))
			continue;
		middle += seen->role == ROLE_BEFORE;
		starts[count] = seen->cell->start;
		points[count++] = seen->point;
	}
	if (!middle || middle == count)
		return onsets;

	double variance = DEPENDENCE *
			  MAX(square(split_noise(points, count)), trace->counting_noise);
	double size = split_mean(points + middle, count - middle) - split_mean(points, middle);
	size_t reach = (size_t)MIN(MIN_REACH + LEVEL_EVIDENCE * variance / square(size),
				   (double)count);
	size_t first = middle - MIN(middle, reach), end = MIN(middle + reach, count);
	double low = split_mean(points + first, middle - first),
	       high = split_mean(points + middle, end - middle);
	double sum = 0, best = -INFINITY;

	for (size_t i = first + 1; i < end; i++) {
		const struct step_point *point = &points[i - 1];

		sum += point->weight * (square(point->value - high) - square(point->value - low)) /
		       (2 * variance);
		*LIST_ADD(&onsets) = (struct onset){ starts[i - 1], starts[i], sum };
		best = MAX(best, sum);
	}
	LIST_EACH(onset, &onsets)
		onset->likelihood = exp(onset->likelihood - best);
	return onsets;
}
