#include "detector/shift/ranking.h"

#include <math.h>

#include "profile/function.h"
#include "schema/wire.h"

#define LEAF_MIN_SAMPLES 100
/* Self and inclusive counts went different ways if their log ratios differ by this, beyond chance.
 */
#define DIVERGENCE 0.05
#define DIVERGENCE_SCORE 3.0

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (b->share != a->share)
		return COMPARE(b->share, a->share);
	return COMPARE(a->function, b->function) ?: COMPARE(a->measure, b->measure);
}

static struct ranked sum_sides(struct ranking *ranking, const uint32_t *cells, size_t count,
			       uint32_t function, enum measure measure)
{
	const float *counts = history_counts(ranking->design->history, function, measure);
	struct subject subject = subject_of(function, measure);
	struct ranked sums = { function, measure, .habit = 1 };

	for (size_t i = 0; i < count; i++)
		sums.counts[ranking->design->cells[cells[i]].role == ROLE_AFTER] +=
			counts[cells[i]];
	sums.share = MAX(sums.counts[BEFORE] / ranking->samples[BEFORE],
			 sums.counts[AFTER] / ranking->samples[AFTER]);
	if (sums.counts[BEFORE])
		sums.habit = pairing_habit(ranking->pairing, &subject);
	return sums;
}

static bool diverges(const struct ranked *self, const struct ranked *inclusive)
{
	double before = self->counts[BEFORE] + 0.5, after = self->counts[AFTER] + 0.5;
	double gap = log(after / before * (inclusive->counts[BEFORE] + 0.5) /
			 (inclusive->counts[AFTER] + 0.5));

	return fabs(gap) > DIVERGENCE + DIVERGENCE_SCORE * sqrt(1 / before + 1 / after);
}

static void rank_subjects(struct ranking *ranking, const uint32_t *cells, size_t cell_count)
{
	size_t count = ranking->design->history->functions.count;
	struct bulk_function *selves = ranking->selves = xcalloc(count, sizeof(*selves));

	for (uint32_t f = 0; f < count; f++) {
		struct ranked inclusive = sum_sides(ranking, cells, cell_count, f,
						    MEASURE_INCLUSIVE);
		struct ranked self = sum_sides(ranking, cells, cell_count, f, MEASURE_SELF);

		if (inclusive.share > 0)
			*LIST_ADD(&ranking->subjects) = inclusive;
		if (self.share > 0 &&
		    (self.counts[BEFORE] < DISTINCT_SELF * inclusive.counts[BEFORE] ||
		     self.counts[AFTER] < DISTINCT_SELF * inclusive.counts[AFTER]))
			*LIST_ADD(&ranking->subjects) = self;
		selves[f] = (struct bulk_function){
			.before = self.counts[BEFORE],
			.expected = self.counts[BEFORE] * self.habit * ranking->samples[AFTER] /
				    ranking->samples[BEFORE],
			.after = self.counts[AFTER],
			.abstains = diverges(&self, &inclusive),
		};
		if (MIN(self.counts[BEFORE], self.counts[AFTER]) >= LEAF_MIN_SAMPLES)
			*LIST_ADD(&ranking->leaves) = self;
	}
	mem_sort(ranking->subjects.items, ranking->subjects.count, sizeof(struct ranked),
		 compare_ranked);
	mem_sort(ranking->leaves.items, ranking->leaves.count, sizeof(struct ranked),
		 compare_ranked);
	ranking->bulk = bulk_find(selves, count);
}

/* A cell's own counts miss these where a stripped library puts an unnamed frame in every stack. */
static double count_lost_names(const struct history *history, uint32_t cell)
{
	static const char *const names[] = { FRAMES_FOR_LOST_NAMES };
	double most = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		uint32_t function = idmap_get(&history->function_index, function_id(names[i], ""));

		if (function != IDMAP_NONE)
			most = MAX(most,
				   history_counts(history, function, MEASURE_INCLUSIVE)[cell]);
	}
	return most;
}

bool ranking_build(struct ranking *ranking, const struct design *design, struct panel_reader reader)
{
	const struct history *history = design->history;
	AUTO_FREE uint32_t *cells = xcalloc(history->cells.count, sizeof(*cells));
	size_t count = 0;

	*ranking = (struct ranking){ design };
	for (uint32_t c = 0; c < history->cells.count; c++) {
		const struct history_cell *cell = &history->cells.items[c];
		int side = design->cells[c].role == ROLE_AFTER;

		if (!role_is_side(design->cells[c].role))
			continue;
		cells[count++] = c;
		ranking->samples[side] += cell->samples;
		ranking->faulty[side] += cell->truncated + cell->unnamed +
					 count_lost_names(history, c);
	}
	if (!ranking->samples[BEFORE] || !ranking->samples[AFTER])
		return false;
	ranking->pairing = pairing_new(design, reader);
	rank_subjects(ranking, cells, count);
	return true;
}

void ranking_clear(struct ranking *ranking)
{
	pairing_free(ranking->pairing);
	free(ranking->subjects.items);
	free(ranking->leaves.items);
	free(ranking->selves);
}
