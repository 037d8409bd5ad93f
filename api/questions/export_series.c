/* Every function's series as one file, in order of service, time and function. */
#include <inttypes.h>
#include <string.h>

#include "api/questions.h"
#include "base/timestamp.h"
#include "collector/timeline.h"
#include "detector/dataset/download.h"
#include "schema/columns.h"

/* Steps that are read together. 100,000 functions then take 50 MB, however long the series. */
#define BATCH_STEPS 16

struct values {
	struct download_options download;
	int64_t step_s;
};

static const struct setting step_settings[] = {
	{ "step", parse_seconds, offsetof(struct values, step_s), NULL,
	  "the time that one row covers (default: the data's base step)" },
	{},
};

struct step {
	int64_t time, covered_s;
	double service_ns, fleet_ns;
};

struct function_steps {
	struct tally tallies[BATCH_STEPS];
};

/* One service's functions during a few steps in which it has samples. */
struct batch {
	int64_t step_s;
	struct step steps[BATCH_STEPS];
	size_t step_count;
	LIST(uint64_t) ids;
	LIST(struct function_steps) sums; /* in the order of ids */
	struct idmap positions;

	const struct cell *cells; /* of the scan under way */
	size_t cell_count;
	LIST(size_t) steps_of_cells;
};

struct series_export {
	const struct download_options *options;
	struct store *store;
	struct row_writer *writer;
	struct selection selection;
	enum sums_resolution resolution;
	int64_t step_s;
	struct timeline fleet;
	struct error *error;
};

static void batch_clear(struct batch *batch)
{
	free(batch->ids.items);
	free(batch->sums.items);
	free(batch->steps_of_cells.items);
	idmap_clear(&batch->positions);
}

static void add_cells(void *context, const struct cell *cells, size_t count)
{
	struct batch *batch = context;

	batch->cells = cells;
	batch->cell_count = count;
	batch->steps_of_cells.count = 0;
	for (size_t i = 0; i < count; i++) {
		size_t step = batch->step_count - 1;

		while (step && batch->steps[step].time > cells[i].start)
			step--;
		*LIST_ADD(&batch->steps_of_cells) = step;
	}
}

static void add_function(void *context, uint64_t id, const uint64_t *inclusive_ns,
			 const uint64_t *self_ns)
{
	struct batch *batch = context;
	uint32_t at = idmap_add(&batch->positions, id, (uint32_t)batch->ids.count);

	if (at == batch->ids.count) {
		*LIST_ADD(&batch->ids) = id;
		*LIST_ADD(&batch->sums) = (struct function_steps){};
	}
	for (size_t i = 0; i < batch->cell_count; i++)
		tally_add(&batch->sums.items[at].tallies[batch->steps_of_cells.items[i]],
			  &batch->cells[i], inclusive_ns[i], self_ns[i]);
}

/* Moves *next past the moments before `end`, and returns the CPU of those from `start` on. */
static double take_cpu_ns(const struct timeline *timeline, size_t *next, int64_t start, int64_t end)
{
	const struct moment *moments = timeline->moments.items;
	double cpu_ns = 0;

	for (; *next < timeline->moments.count && moments[*next].step < end; ++*next)
		cpu_ns += moments[*next].step >= start ? moments[*next].cpu_ns : 0;
	return cpu_ns;
}

static struct value text_or_null(const char *text)
{
	return value_text(*text ? text : NULL);
}

static int write_point(const struct series_export *export, const struct step *step,
		       const struct function *function, struct tally tally)
{
	char id[HASH64_TEXT_SIZE];

	tally.service_ns = step->service_ns;
	snprintf(id, sizeof(id), "%016" PRIx64, function->id);

	struct measures measures = tally_measure(&tally, step->fleet_ns, step->covered_s);
	const struct value values[POINT_COLUMN_COUNT] = {
		[POINT_TIME] = value_integer(step->time),
		[POINT_SERVICE] = value_text(export->selection.service),
		[POINT_FUNCTION] = value_text(function->name),
		[POINT_FUNCTION_ID] = value_text(id),
		[POINT_FILE] = text_or_null(function->file),
		[POINT_MODULE] = text_or_null(function->module),
		[POINT_GCPU] = value_number(measures.gcpu),
		[POINT_SHARE] = value_number(measures.share),
		[POINT_SELF_SHARE] = value_number(measures.self_share),
		[POINT_CORES] = value_number(measures.cores),
		[POINT_SAMPLES] = value_integer((int64_t)measures.samples),
	};
	return row_writer_add(export->writer, values, export->error);
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = *(const struct function *const *)left;
	const struct function *b = *(const struct function *const *)right;

	return strcmp(a->name, b->name) ?: COMPARE(a->id, b->id);
}

static int write_batch(const struct series_export *export, const struct batch *batch)
{
	AUTO_CLEAR(function_list) struct function_list functions = {};
	AUTO_FREE const struct function **chosen = xcalloc(batch->ids.count, sizeof(*chosen));
	size_t count = 0;
	int err = store_get_functions(export->store, batch->ids.items, batch->ids.count, &functions,
				      export->error);

	if (err)
		return err;
	LIST_EACH(function, &functions)
		if (download_covers_path(export->options, function->file))
			chosen[count++] = function;
	mem_sort(chosen, count, sizeof(*chosen), compare_functions);
	for (size_t step = 0; step < batch->step_count; step++) {
		for (size_t i = 0; !err && i < count; i++) {
			const struct tally *tally =
				&batch->sums.items[chosen[i] - functions.items].tallies[step];

			if (tally->inclusive_ns > 0)
				err = write_point(export, &batch->steps[step], chosen[i], *tally);
		}
	}
	return err;
}

/* Takes the next steps from the two timelines. */
static void plan_batch(struct batch *batch, const struct timeline *own, size_t *own_next,
		       const struct timeline *fleet, size_t *fleet_next)
{
	while (batch->step_count < BATCH_STEPS && *own_next < own->moments.count) {
		struct step *step = &batch->steps[batch->step_count++];
		size_t first = *own_next;

		step->time = timestamp_floor(own->moments.items[first].step, batch->step_s);
		step->service_ns = take_cpu_ns(own, own_next, step->time,
					       step->time + batch->step_s);
		step->fleet_ns = take_cpu_ns(fleet, fleet_next, step->time,
					     step->time + batch->step_s);
		step->covered_s = moments_covered_s(own->moments.items + first, *own_next - first);
	}
}

static int write_service(const struct series_export *export)
{
	AUTO_CLEAR(timeline) struct timeline own = {};
	size_t own_next = 0, fleet_next = 0;
	int err = timeline_read(&own, export->store, &export->selection, export->resolution,
				export->error);

	while (!err && own_next < own.moments.count) {
		AUTO_CLEAR(batch) struct batch batch = { export->step_s };

		plan_batch(&batch, &own, &own_next, &export->fleet, &fleet_next);

		const struct sums_query query = { export->resolution, export->selection.service,
						  .from = batch.steps[0].time,
						  .to = batch.steps[batch.step_count - 1].time +
							export->step_s };
		err = store_scan_sums(export->store, &query,
				      &(struct sums_visitor){ add_cells, add_function, &batch },
				      export->error);
		if (!err)
			err = write_batch(export, &batch);
	}
	return err;
}

static int write_services(struct series_export *export)
{
	AUTO_CLEAR(service_list) struct service_list services = {};
	int err = timeline_read(&export->fleet, export->store, &export->selection,
				export->resolution, export->error);

	export->selection.service = export->options->service;
	if (!err)
		err = selection_services(export->store, &export->selection, &services,
					 export->error);
	for (size_t i = 0; !err && i < services.count; i++) {
		export->selection.service = services.items[i].name;
		err = write_service(export);
	}
	timeline_clear(&export->fleet);
	return err;
}

/* The start of the first step that starts at `time` or later, so that no step is cut. */
static int64_t next_step(int64_t time, int64_t step_s)
{
	return timestamp_floor(time + step_s - 1, step_s);
}

static int write_series(const struct download_options *options, int64_t step_s, struct store *store,
			FILE *stream, struct row_totals *totals, struct error *error)
{
	const struct row_layout layout = { options->format, point_columns, POINT_COLUMN_COUNT,
					   DOWNLOAD_PROGRAM };
	AUTO(row_writer) struct row_writer *writer = row_writer_new(&layout, stream);
	struct series_export export = {
		options,
		store,
		writer,
		{ .from = next_step(options->since, step_s),
		  .to = options->until ? next_step(options->until, step_s) : INT64_MAX },
		step_s % store_layout(store).grain_s ? SUMS_BY_STEP : SUMS_BY_GRAIN,
		step_s,
		.error = error,
	};
	int err = store_begin_snapshot(store, error);

	if (err)
		return err;
	err = write_services(&export);
	store_end_snapshot(store);
	return err ?: row_writer_finish(writer, totals, error);
}

static int answer_series(const void *context, struct store *store, struct answer *answer,
			 struct error *error)
{
	const struct values *values = context;
	int64_t base_s = store_layout(store).step_s, step_s = values->step_s ?: base_s;
	struct row_totals totals;

	if (step_s % base_s)
		return error_set(error, -EINVAL,
				 "--step must be a multiple of the data's base step, %" PRId64 "s",
				 base_s);

	int err = download_check(&values->download, store, error);
	if (!err)
		err = write_series(&values->download, step_s, store, answer->stream, &totals,
				   error);
	if (err)
		return err;
	answer->type = row_format_media_type(values->download.format);
	answer->json = download_manifest("series", &values->download, &totals);
	json_object_set_new(json_object_get(answer->json, "settings"), "step",
			    json_integer(step_s));
	answer_note(answer, "exported %" PRIu64 " points", totals.rows);
	return 0;
}

const struct question export_series_question = {
	"export-series",
	answer_series,
	sizeof(struct values),
	{ { download_option_settings, offsetof(struct values, download) }, { step_settings } },
	.is_download = true,
};
