#include "store/audit.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/timestamp.h"
#include "schema/wire.h"
#include "store/catalog.h"

#define NAMES_AT_ONCE 8192

static uint64_t place_of(const struct cell *cell, int64_t step_s)
{
	uint64_t step = (uint64_t)timestamp_floor(cell->start, step_s);

	return hash_text(cell->host ?: "", hash_text(cell->release, step)) | 1;
}

/* Any odd factors that differ would do. */
static uint64_t weigh_cell(const struct cell *cell)
{
	return cell->cpu_ns + 0x9e3779b97f4a7c15 * cell->samples +
	       0xbf58476d1ce4e5b9 * cell->host_seconds + 0x94d049bb133111eb * cell->truncated_ns +
	       0xd6e8feb86659fd93 * cell->unnamed_ns;
}

struct tally {
	int64_t step_s;
	struct audit_sums *sums;
	struct idmap *functions;
	LIST(uint64_t) places; /* of the present batch */
};

static void add_cells(void *context, const struct cell *cells, size_t count)
{
	struct tally *tally = context;

	tally->places.count = 0;
	for (const struct cell *cell = cells; cell < cells + count; cell++) {
		uint64_t place = *LIST_ADD(&tally->places) = place_of(cell, tally->step_s);

		tally->sums->cpu_ns += cell->cpu_ns;
		tally->sums->samples += cell->samples;
		tally->sums->digest += place * weigh_cell(cell);
	}
}

static void add_function(void *context, uint64_t id, const uint64_t *inclusive_ns,
			 const uint64_t *self_ns)
{
	struct tally *tally = context;

	if (tally->functions)
		idmap_add(tally->functions, id, 0);
	for (size_t i = 0; i < tally->places.count; i++) {
		tally->sums->self_ns += self_ns[i];
		tally->sums->digest += tally->places.items[i] * (id | 1) *
				       (inclusive_ns[i] + 0x9e3779b97f4a7c15 * self_ns[i]);
	}
}

static void add_stacks(const struct calltree *tree, struct audit *audit)
{
	AUTO_FREE uint64_t *paths = xcalloc(tree->nodes.count, sizeof(*paths));

	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct calltree_node *node = &tree->nodes.items[i];

		paths[i] = hash_bytes(&node->function, sizeof(uint64_t), paths[node->parent]);
		audit->stacks_ns += node->self_ns;
		audit->stacks_digest += (paths[i] | 1) * node->self_ns;
	}
}

int audit_period(struct store *store, const char *service, int64_t period, struct audit *out,
		 struct idmap *functions, struct error *error)
{
	struct stacks_query stacks = { service, NULL, period, period + store_expiry_period_s(store),
				       .as_stored = true };
	struct store_layout layout = store_layout(store);
	AUTO(calltree) struct calltree *tree = calltree_new();
	int err = store_read_stacks(store, &stacks, tree, error);

	*out = (struct audit){};
	add_stacks(tree, out);
	for (enum sums_resolution by = 0; !err && by < AUDIT_RESOLUTIONS; by++) {
		struct sums_query query = { by,		 service,   NULL,
					    stacks.from, stacks.to, .as_stored = true };
		struct tally tally = { by == SUMS_BY_STEP ? layout.step_s : layout.grain_s,
				       &out->sums[by], functions };

		err = store_scan_sums(store, &query,
				      &(struct sums_visitor){ add_cells, add_function, &tally },
				      error);
		free(tally.places.items);
	}
	return err;
}

void period_list_clear(struct period_list *list)
{
	free(list->items);
}

struct period_search {
	struct store *store;
	struct period_list *periods;
	struct idmap positions;
};

static void add_to_periods(void *context, const struct cell *cells, size_t count)
{
	struct period_search *search = context;
	int64_t period_s = store_expiry_period_s(search->store);
	int64_t grain_s = store_layout(search->store).grain_s;

	for (const struct cell *cell = cells; cell < cells + count; cell++) {
		int64_t start = timestamp_floor(cell->start, period_s);
		uint32_t next = (uint32_t)search->periods->count;
		uint32_t at = idmap_add(&search->positions, (uint64_t)start, next);

		if (at == next)
			LIST_ADD(search->periods)->start = start;
		search->periods->items[at].samples += cell->samples;
		search->periods->items[at].digest += place_of(cell, grain_s) * weigh_cell(cell);
	}
}

static int compare_periods(const void *a, const void *b)
{
	return COMPARE(((const struct period_total *)a)->start,
		       ((const struct period_total *)b)->start);
}

int audit_list_periods(struct store *store, const char *service, struct period_list *out,
		       struct error *error)
{
	struct period_search search = { store, out };
	struct sums_query query = { SUMS_BY_GRAIN, service, .to = INT64_MAX };
	int err = store_scan_sums(store, &query,
				  &(struct sums_visitor){ add_to_periods, NULL, &search }, error);

	idmap_clear(&search.positions);
	mem_sort(out->items, out->count, sizeof(*out->items), compare_periods);
	return err;
}

struct auditor {
	struct store *store;
	const struct check_visitor *visitor;
	struct store_inventory *inventory;
	struct idmap functions;
	struct error *error;
};

static bool agrees_with_itself(const struct audit *audit)
{
	const struct audit_sums *step = &audit->sums[SUMS_BY_STEP];
	const struct audit_sums *grain = &audit->sums[SUMS_BY_GRAIN];

	return step->cpu_ns == grain->cpu_ns && audit->stacks_ns == grain->cpu_ns &&
	       step->self_ns == grain->self_ns && grain->self_ns <= grain->cpu_ns;
}

static int check_period(struct auditor *auditor, const char *service, int64_t period)
{
	char time[TIMESTAMP_TEXT_SIZE];
	struct error problem = {};
	struct audit audit;
	int err = store_begin_snapshot(auditor->store, auditor->error);

	if (err)
		return err;
	err = audit_period(auditor->store, service, period, &audit, &auditor->functions, &problem);
	store_end_snapshot(auditor->store);
	if (err && err != -EUCLEAN)
		return error_set(auditor->error, err, "%s", problem.text);
	auditor->inventory->samples += audit.sums[SUMS_BY_GRAIN].samples;
	auditor->inventory->cpu_s += (double)audit.sums[SUMS_BY_GRAIN].cpu_ns / NS_PER_S;
	if (!err && agrees_with_itself(&audit))
		return 0;
	if (!err)
		error_format(&problem,
			     "the CPU by step, by grain and in stacks differs: %" PRIu64
			     ", %" PRIu64 " and %" PRIu64 " ns; in functions, %" PRIu64
			     " and %" PRIu64,
			     audit.sums[SUMS_BY_STEP].cpu_ns, audit.sums[SUMS_BY_GRAIN].cpu_ns,
			     audit.stacks_ns, audit.sums[SUMS_BY_STEP].self_ns,
			     audit.sums[SUMS_BY_GRAIN].self_ns);
	error_prefix(&problem, "service '%s', from %s", service, timestamp_format(period, time));
	auditor->visitor->problem(auditor->visitor->context, problem.text);
	return 0;
}

static int check_service(struct auditor *auditor, const char *service)
{
	AUTO_CLEAR(period_list) struct period_list periods = {};
	int err = audit_list_periods(auditor->store, service, &periods, auditor->error);

	for (size_t i = 0; !err && i < periods.count; i++)
		err = check_period(auditor, service, periods.items[i].start);
	return err;
}

static int check_names(struct auditor *auditor)
{
	AUTO_FREE uint64_t *ids = xcalloc(auditor->functions.count, sizeof(*ids));
	uint64_t unknown = function_id(FRAME_UNKNOWN, "");
	size_t count = 0, missing = 0;
	struct error problem;
	int err = 0;

	for (size_t i = 0; i < auditor->functions.capacity; i++)
		if (auditor->functions.slots[i].position_plus_one)
			ids[count++] = auditor->functions.slots[i].id;
	for (size_t first = 0; !err && first < count; first += NAMES_AT_ONCE) {
		AUTO_CLEAR(function_list) struct function_list functions = {};

		err = store_get_functions(auditor->store, ids + first,
					  MIN(count - first, NAMES_AT_ONCE), &functions,
					  auditor->error);
		LIST_EACH(function, &functions)
			missing += function->id != unknown &&
				   !strcmp(function->name, FRAME_UNKNOWN);
	}
	if (err || !missing)
		return err;
	error_format(&problem, "%zu functions have sums but no name", missing);
	auditor->visitor->problem(auditor->visitor->context, problem.text);
	return 0;
}

int audit_store(struct store *store, const struct check_visitor *visitor,
		struct store_inventory *inventory, struct error *error)
{
	struct auditor auditor = { store, visitor, inventory, .error = error };
	AUTO_CLEAR(service_list) struct service_list services = {};
	int err = store_list_services(store, &services, error);

	inventory->services = services.count;
	for (size_t i = 0; !err && i < services.count; i++)
		err = check_service(&auditor, services.items[i].name);
	if (!err)
		err = check_names(&auditor);
	idmap_clear(&auditor.functions);
	return err;
}
