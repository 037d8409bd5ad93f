#include "base/timestamp.h"
#include "collector/timeline.h"

struct entry {
	uint64_t function;
	struct tally tally;
	double rank;
	size_t last_service; /* counted from 1 */
};

struct ranking {
	LIST(struct entry) entries;
	struct idmap positions;

	size_t service;
	double service_ns;
	LIST(uint32_t) in_service; /* positions of its functions */
	const struct cell *cells;
	size_t cell_count;
};

static void ranking_clear(struct ranking *ranking)
{
	free(ranking->entries.items);
	idmap_clear(&ranking->positions);
	free(ranking->in_service.items);
}

static void add_cells(void *context, const struct cell *cells, size_t count)
{
	struct ranking *ranking = context;

	ranking->cells = cells;
	ranking->cell_count = count;
	for (size_t i = 0; i < count; i++)
		ranking->service_ns += (double)cells[i].cpu_ns;
}

static void add_function(void *context, uint64_t id, const uint64_t *inclusive_ns,
			 const uint64_t *self_ns)
{
	struct ranking *ranking = context;
	uint32_t at = idmap_add(&ranking->positions, id, (uint32_t)ranking->entries.count);

	if (at == ranking->entries.count)
		LIST_ADD(&ranking->entries)->function = id;

	struct entry *entry = &ranking->entries.items[at];
	if (entry->last_service != ranking->service)
		*LIST_ADD(&ranking->in_service) = at;
	entry->last_service = ranking->service;
	for (size_t i = 0; i < ranking->cell_count; i++)
		tally_add(&entry->tally, &ranking->cells[i], inclusive_ns[i], self_ns[i]);
}

/* Whole grains are read as such, which is several times quicker than by step. */
static int add_service(struct ranking *ranking, struct store *store,
		       const struct selection *selection, struct error *error)
{
	int64_t grain_s = store_layout(store).grain_s, from = selection->from, to = selection->to;
	int64_t grains_from = MIN(timestamp_floor(from + grain_s - 1, grain_s), to);
	int64_t grains_to = MAX(timestamp_floor(to, grain_s), grains_from);
	const struct sums_query queries[] = {
		{ SUMS_BY_STEP, selection->service, selection->release, from, grains_from },
		{ SUMS_BY_GRAIN, selection->service, selection->release, grains_from, grains_to },
		{ SUMS_BY_STEP, selection->service, selection->release, grains_to, to },
	};
	struct sums_visitor visitor = { add_cells, add_function, ranking };
	int err = 0;

	ranking->service++;
	ranking->service_ns = 0;
	ranking->in_service.count = 0;
	for (size_t i = 0; !err && i < ARRAY_SIZE(queries); i++)
		err = store_scan_sums(store, &queries[i], &visitor, error);
	LIST_EACH(at, &ranking->in_service)
		ranking->entries.items[*at].tally.service_ns += ranking->service_ns;
	return err;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->rank != b->rank)
		return COMPARE(b->rank, a->rank);
	return a->tally.self_ns != b->tally.self_ns ? COMPARE(a->tally.self_ns, b->tally.self_ns) :
						      COMPARE(a->function, b->function);
}

static int rank(struct ranking *ranking, struct store *store, struct selection selection,
		enum top_order order, struct error *error)
{
	AUTO_CLEAR(service_list) struct service_list services = {};

	int err = selection_services(store, &selection, &services, error);
	for (size_t i = 0; !err && i < services.count; i++) {
		selection.service = services.items[i].name;
		err = add_service(ranking, store, &selection, error);
	}
	LIST_EACH(entry, &ranking->entries)
		entry->rank = order == TOP_BY_SELF ? entry->tally.self_ns :
						     entry->tally.inclusive_ns;
	mem_sort(ranking->entries.items, ranking->entries.count, sizeof(struct entry),
		 compare_entries);
	return err;
}

static int read_top(struct store *store, struct selection selection, enum top_order order,
		    size_t limit, struct top *out, struct error *error)
{
	AUTO_CLEAR(timeline) struct timeline own = {};
	AUTO_CLEAR(timeline) struct timeline fleet = {};
	AUTO_CLEAR(ranking) struct ranking ranking = {};
	double fleet_ns = 0;

	int err = timeline_read(&own, store, &selection, SUMS_BY_STEP, error);
	if (err || !own.moments.count)
		return err;

	const struct moment *last = &own.moments.items[own.moments.count - 1];
	int64_t first_step = own.moments.items->step;
	selection.from = MAX(selection.from,
			     timestamp_floor(first_step, store_layout(store).grain_s));
	selection.to = MIN(selection.to, last->end);
	err = timeline_read(&fleet, store,
			    &(struct selection){ .from = selection.from, .to = selection.to },
			    SUMS_BY_STEP, error);
	if (!err)
		err = rank(&ranking, store, selection, order, error);
	if (err)
		return err;
	LIST_EACH(moment, &fleet.moments)
		fleet_ns += moment->end > first_step ? moment->cpu_ns : 0;

	size_t count = MIN(limit, ranking.entries.count);
	int64_t covered_s = moments_covered_s(own.moments.items, own.moments.count);
	AUTO_FREE uint64_t *ids = xcalloc(count, sizeof(*ids));
	out->measures = xcalloc(count, sizeof(*out->measures));
	for (size_t i = 0; i < count; i++) {
		ids[i] = ranking.entries.items[i].function;
		out->measures[i] = tally_measure(&ranking.entries.items[i].tally, fleet_ns,
						 covered_s);
	}
	return store_get_functions(store, ids, count, &out->functions, error);
}

int query_top(struct store *store, const struct selection *selection, enum top_order order,
	      size_t limit, struct top *out, struct error *error)
{
	int err = store_begin_snapshot(store, error);

	if (err)
		return err;
	err = read_top(store, *selection, order, limit, out, error);
	store_end_snapshot(store);
	return err;
}

void top_clear(struct top *top)
{
	function_list_clear(&top->functions);
	free(MOVE(top->measures));
}
