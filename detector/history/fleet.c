#include "detector/history/fleet.h"

#include <math.h>

#include "base/clock.h"
#include "base/timestamp.h"

#define BLOCK_GRAINS 96

struct block {
	int64_t from, grain_s;
	double *cpu_ns;
};

static void add_cells(void *context, const struct cell *cells, size_t count)
{
	const struct block *block = context;

	for (size_t i = 0; i < count; i++) {
		int64_t grain = (cells[i].start - block->from) / block->grain_s;

		if (grain >= 0 && grain < BLOCK_GRAINS)
			block->cpu_ns[grain] += (double)cells[i].cpu_ns;
	}
}

static int cpu_in_grain(struct fleet *fleet, int64_t time, int64_t grain_s, double *out,
			struct error *error)
{
	int64_t from = timestamp_floor(time, BLOCK_GRAINS * grain_s);
	uint64_t key = hash_bytes(&from, sizeof(from), 0);

	if (idmap_get(&fleet->block_index, key) == IDMAP_NONE) {
		AUTO_FREE double *cpu_ns = xcalloc(BLOCK_GRAINS, sizeof(*cpu_ns));
		struct sums_query query = { SUMS_BY_GRAIN, .from = from,
					    .to = from + BLOCK_GRAINS * grain_s };
		struct sums_visitor visitor = { add_cells, NULL,
						&(struct block){ from, grain_s, cpu_ns } };
		int err = store_scan_sums(fleet->store, &query, &visitor, error);

		if (err)
			return err;
		idmap_add(&fleet->block_index, key, (uint32_t)fleet->blocks.count);
		*LIST_ADD(&fleet->blocks) = MOVE(cpu_ns);
	}
	*out = fleet->blocks.items[idmap_get(&fleet->block_index, key)][(time - from) / grain_s] /
	       NS_PER_S;
	return 0;
}

int fleet_size_of(struct fleet *fleet, const struct calendar *calendar, int64_t from, int64_t to,
		  struct service_size *out, struct error *error)
{
	const struct totals *totals = &calendar->totals;
	int64_t grain_s = calendar->scope.grain_s, last = INT64_MIN;
	double fleet_s = 0;

	from = timestamp_floor(from, grain_s);
	for (size_t i = totals_since(totals, from); i < totals->count && totals->items[i].time < to;
	     i++) {
		double cpu_s = 0;
		int err = totals->items[i].time == last ? 0 :
							  cpu_in_grain(fleet, totals->items[i].time,
								       grain_s, &cpu_s, error);

		if (err)
			return err;
		last = totals->items[i].time;
		fleet_s += cpu_s;
	}

	struct usage_sums own = calendar_usage(calendar, NO_RELEASE, from, to);
	*out = own.cpu_s ? (struct service_size){ own.cpu_s / MAX(fleet_s, own.cpu_s),
						  own.cpu_s / own.seconds } :
			   (struct service_size){ NAN, NAN };
	return 0;
}

void fleet_clear(struct fleet *fleet)
{
	LIST_EACH(block, &fleet->blocks)
		free(*block);
	free(fleet->blocks.items);
	idmap_clear(&fleet->block_index);
}
