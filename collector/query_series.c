#include <inttypes.h>

#include "base/buf.h"
#include "base/timestamp.h"
#include "collector/timeline.h"
#include "profile/names.h"

/* Each is one more pass over the range. `init` of every file of a kernel stays below it. */
#define MAX_NAMESAKES 1000
#define SUGGESTIONS 5

int query_functions(struct store *store, const char *name, struct function_list *out,
		    struct error *error)
{
	AUTO_CLEAR(function_list) struct function_list similar = {};
	AUTO_CLEAR(buf) struct buf advice = {};
	AUTO_FREE char *normal = name_normalise(name);
	size_t before = out->count;

	int err = store_find_functions(store, name, NAME_EQUALS, MAX_NAMESAKES, out, error);
	if (!err && out->count == before)
		err = store_find_functions(store, normal, NAME_EQUALS, MAX_NAMESAKES, out, error);
	if (err || out->count > before)
		return err;
	err = store_find_functions(store, normal, NAME_CONTAINS, SUGGESTIONS, &similar, error);
	if (err)
		return err;
	LIST_EACH(function, &similar)
		buf_printf(&advice, "%s%.100s",
			   advice.size ? ", " : "similar names: ", function->name);
	return error_set(error, -ENOENT, "no function named '%.150s' has been sampled; %s", name,
			 advice.size ? buf_text(&advice) :
				       "`stackshift top` lists those that have");
}

struct bucket {
	int64_t time, covered_s;
	struct tally tally;
	double fleet_ns;
	double pending_ns; /* of the service being read, in which the function may never run */
};

struct plot {
	int64_t step_s;
	LIST(struct bucket) buckets;
	struct idmap positions;

	bool counts_cells, has_function;
	const struct cell *cells;
	size_t cell_count;
};

static void plot_clear(struct plot *plot)
{
	free(plot->buckets.items);
	idmap_clear(&plot->positions);
}

/* NULL if the selection has no samples in that step. */
static struct bucket *bucket_at(const struct plot *plot, int64_t time)
{
	uint32_t at = idmap_get(&plot->positions, (uint64_t)timestamp_floor(time, plot->step_s));

	return at == IDMAP_NONE ? NULL : &plot->buckets.items[at];
}

static void add_buckets(struct plot *plot, const struct timeline *timeline)
{
	const struct moment *moments = timeline->moments.items;

	for (size_t first = 0, end = 0; first < timeline->moments.count; first = end) {
		int64_t time = timestamp_floor(moments[first].step, plot->step_s);

		while (end < timeline->moments.count && moments[end].step - time < plot->step_s)
			end++;
		idmap_add(&plot->positions, (uint64_t)time, (uint32_t)plot->buckets.count);
		*LIST_ADD(&plot->buckets) =
			(struct bucket){ time, moments_covered_s(moments + first, end - first) };
	}
}

static void add_cells(void *context, const struct cell *cells, size_t count)
{
	struct plot *plot = context;

	plot->cells = cells;
	plot->cell_count = count;
	for (size_t i = 0; plot->counts_cells && i < count; i++) {
		struct bucket *bucket = bucket_at(plot, cells[i].start);

		if (bucket)
			bucket->pending_ns += (double)cells[i].cpu_ns;
	}
}

static void add_function(void *context, uint64_t id, const uint64_t *inclusive_ns,
			 const uint64_t *self_ns)
{
	struct plot *plot = context;

	plot->has_function = true;
	for (size_t i = 0; i < plot->cell_count; i++) {
		struct bucket *bucket = inclusive_ns[i] ? bucket_at(plot, plot->cells[i].start) :
							  NULL;

		if (bucket)
			tally_add(&bucket->tally, &plot->cells[i], inclusive_ns[i], self_ns[i]);
	}
}

static int add_service(struct plot *plot, struct store *store, struct sums_query query,
		       const struct function_list *functions, struct error *error)
{
	struct sums_visitor visitor = { add_cells, add_function, plot };
	int err = 0;

	plot->has_function = false;
	for (size_t i = 0; !err && i < functions->count; i++) {
		plot->counts_cells = i == 0;
		query.function = functions->items[i].id;
		err = store_scan_sums(store, &query, &visitor, error);
	}
	LIST_EACH(bucket, &plot->buckets) {
		bucket->tally.service_ns += plot->has_function ? bucket->pending_ns : 0;
		bucket->pending_ns = 0;
	}
	return err;
}

static int add_totals(struct plot *plot, struct store *store, const struct selection *selection,
		      enum sums_resolution resolution, struct error *error)
{
	struct selection everything = { .from = selection->from, .to = selection->to };
	bool is_everything = !selection->service && !selection->release;
	AUTO_CLEAR(timeline) struct timeline own = {};
	AUTO_CLEAR(timeline) struct timeline fleet = {};

	int err = timeline_read(&fleet, store, &everything, resolution, error);
	if (!err && !is_everything)
		err = timeline_read(&own, store, selection, resolution, error);
	add_buckets(plot, is_everything ? &fleet : &own);
	LIST_EACH(moment, &fleet.moments) {
		struct bucket *bucket = bucket_at(plot, moment->step);

		if (bucket)
			bucket->fleet_ns += moment->cpu_ns;
	}
	return err;
}

static int find_services(struct store *store, const struct selection *selection,
			 const struct function_list *functions, struct service_list *out,
			 struct error *error)
{
	AUTO_FREE uint64_t *ids = xcalloc(functions->count, sizeof(*ids));

	if (selection->service)
		return selection_services(store, selection, out, error);
	for (size_t i = 0; i < functions->count; i++)
		ids[i] = functions->items[i].id;
	return store_find_services(store, ids, functions->count, out, error);
}

static int fill_plot(struct plot *plot, struct store *store, const struct selection *selection,
		     const struct function_list *functions, struct error *error)
{
	AUTO_CLEAR(service_list) struct service_list services = {};
	struct sums_query query = { plot->step_s % store_layout(store).grain_s ? SUMS_BY_STEP :
										 SUMS_BY_GRAIN,
				    NULL, selection->release, selection->from, selection->to };

	int err = add_totals(plot, store, selection, query.resolution, error);
	if (!err)
		err = find_services(store, selection, functions, &services, error);
	for (size_t i = 0; !err && i < services.count; i++) {
		query.service = services.items[i].name;
		err = add_service(plot, store, query, functions, error);
	}
	return err;
}

int query_series(struct store *store, const struct selection *selection,
		 const struct function_list *functions, int64_t step_s, struct series *out,
		 struct error *error)
{
	int64_t base_s = store_layout(store).step_s;
	AUTO_CLEAR(plot) struct plot plot = { step_s ? step_s : base_s };

	if (plot.step_s < 0 || plot.step_s % base_s)
		return error_set(error, -EINVAL,
				 "the step must be a multiple of the data's base step, %" PRId64
				 "s",
				 base_s);
	int err = store_begin_snapshot(store, error);
	if (err)
		return err;
	err = fill_plot(&plot, store, selection, functions, error);
	store_end_snapshot(store);
	if (err)
		return err;
	LIST_EACH(bucket, &plot.buckets)
		*LIST_ADD(out) = (struct series_point){
			bucket->time,
			tally_measure(&bucket->tally, bucket->fleet_ns, bucket->covered_s)
		};
	return 0;
}

void series_clear(struct series *series)
{
	free(series->items);
	*series = (struct series){};
}
