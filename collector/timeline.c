#include "collector/timeline.h"

#include <math.h>

#include "base/clock.h"
#include "base/timestamp.h"

static void add_cells(void *context, const struct cell *cells, size_t count)
{
	struct timeline *timeline = context;

	for (const struct cell *cell = cells; cell < cells + count; cell++) {
		int64_t step = timestamp_floor(cell->start, timeline->step_s);
		uint32_t next = (uint32_t)timeline->moments.count;
		uint32_t at = idmap_add(&timeline->positions, (uint64_t)step, next);

		if (at == next)
			*LIST_ADD(&timeline->moments) = (struct moment){ step, cell->start };

		struct moment *moment = &timeline->moments.items[at];
		moment->start = MIN(moment->start, cell->start);
		moment->end = MAX(moment->end, cell->end);
		moment->host_seconds += cell->host_seconds;
		moment->cpu_ns += (double)cell->cpu_ns;
	}
}

static int compare_moments(const void *a, const void *b)
{
	return COMPARE(((const struct moment *)a)->step, ((const struct moment *)b)->step);
}

int timeline_read(struct timeline *timeline, struct store *store, const struct selection *selection,
		  enum sums_resolution resolution, struct error *error)
{
	struct sums_query query = { resolution, selection->service, selection->release,
				    selection->from, selection->to };
	struct store_layout layout = store_layout(store);

	timeline->step_s = resolution == SUMS_BY_STEP ? layout.step_s : layout.grain_s;
	int err = store_scan_sums(store, &query,
				  &(struct sums_visitor){ add_cells, NULL, timeline }, error);
	idmap_clear(&timeline->positions);
	mem_sort(timeline->moments.items, timeline->moments.count, sizeof(struct moment),
		 compare_moments);
	return err;
}

void timeline_clear(struct timeline *timeline)
{
	free(timeline->moments.items);
}

int64_t moments_covered_s(const struct moment *moments, size_t count)
{
	int64_t covered_s = 0, reached = INT64_MIN;

	for (size_t i = 0; i < count; i++) {
		int64_t start = moments[i].start;
		int64_t end = MIN(moments[i].end, start + (int64_t)moments[i].host_seconds);

		covered_s += MAX(end - MAX(start, reached), 0);
		reached = MAX(reached, end);
	}
	return covered_s;
}

void tally_add(struct tally *tally, const struct cell *cell, uint64_t inclusive_ns,
	       uint64_t self_ns)
{
	if (!inclusive_ns)
		return;
	tally->inclusive_ns += (double)inclusive_ns;
	tally->self_ns += (double)self_ns;
	tally->samples += (double)inclusive_ns * (double)cell->samples / (double)cell->cpu_ns;
}

static double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

struct measures tally_measure(const struct tally *tally, double fleet_ns, int64_t covered_s)
{
	/* Overloads that call each other add up to more than they cost. */
	double inclusive_ns = MIN(tally->inclusive_ns, tally->service_ns);

	return (struct measures){ .share = ratio(inclusive_ns, tally->service_ns),
				  .self_share = ratio(tally->self_ns, tally->service_ns),
				  .gcpu = ratio(inclusive_ns, fleet_ns),
				  .cores = ratio(inclusive_ns / NS_PER_S, (double)covered_s),
				  .samples = (uint64_t)llround(tally->samples) };
}

int selection_services(struct store *store, const struct selection *selection,
		       struct service_list *out, struct error *error)
{
	if (!selection->service)
		return store_list_services(store, out, error);
	LIST_ADD(out)->name = strtab_keep(&out->texts, selection->service);
	return 0;
}
