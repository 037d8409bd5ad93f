#include "detector/dataset/export.h"

#include <string.h>

#include "detector/dataset/feedback_index.h"
#include "detector/dataset/row_queue.h"
#include "store/samples.h"

#define FIELD(name) offsetof(struct export_options, name)
const struct setting export_settings[] = {
	{ "changed-since", parse_timestamp, FIELD(changed_since), NULL,
	  "only rows measured, or given feedback, at this time or later" },
	{ "final-only", parse_flag, FIELD(final_only), NULL,
	  "leave out rows that may still change" },
	{ "include-filtered", parse_flag, FIELD(include_filtered), NULL,
	  "keep unfit rows, with the reason in `filtered`" },
	{ "threshold", parse_fraction, FIELD(label.threshold), "0.0005",
	  "the smallest change of share that is not benign" },
	{ "max-cv", parse_number, FIELD(label.max_cv), "0.5",
	  "a function whose share varies more on either side is unstable" },
	{ "split-at", parse_split, FIELD(split), "0.8",
	  "where test rows begin: a time, or the fraction for training", "WHEN" },
	{ "context", parse_count, FIELD(context_lines), "7", "unchanged lines around each edit" },
	{ "authors", parse_flag, FIELD(authors), NULL, "add a column with the commits' authors" },
	{},
};

/* Why a row was not asked for, in the order of testing. */
enum choice { NOT_SERVICE, NOT_TIME, NOT_PATH, NOT_CHANGED, NOT_FINAL, CHOSEN };
static const char *const choice_names[] = { "other_service", "other_time", "other_path",
					    "unchanged", "provisional" };

struct tally {
	uint64_t stored;
	uint64_t choices[CHOSEN + 1];
	uint64_t filters[FILTER_COUNT];		   /* of the chosen rows */
	uint64_t labels[LABEL_COUNT], test, final; /* of the written rows */
};

struct export_run {
	const struct export_options *options;
	struct row_writer *writer;
	struct row_queue *queue;
	struct feedback_index *feedback;
	struct time_counts times;
	int64_t first_test_time;
	struct tally tally;
	struct error *error;
};

/* Sees every tuple, so that a row's split is the same whichever rows are asked for. */
static int count_record(void *context, const struct record *record)
{
	struct export_run *run = context;
	const struct download_options *download = &run->options->download;

	time_counts_add(&run->times, record->time);
	run->tally.stored++;
	if (download->service && strcmp(record->service, download->service) != 0)
		run->tally.choices[NOT_SERVICE]++;
	else if (!download_covers_time(download, record->time))
		run->tally.choices[NOT_TIME]++;
	return 0;
}

static enum choice choose(const struct export_options *options, const struct value *values)
{
	if (!download_covers_path(&options->download, values[TUPLE_PATH].text))
		return NOT_PATH;
	if (values[TUPLE_MEASURED_UNTIL].is_set &&
	    MAX(values[TUPLE_MEASURED_UNTIL].integer, values[TUPLE_FEEDBACK_AT].integer) <
		    options->changed_since)
		return NOT_CHANGED;
	return options->final_only && !values[TUPLE_FINAL].boolean ? NOT_FINAL : CHOSEN;
}

static bool is_written(const struct export_options *options, const struct row *row)
{
	return (!row->verdict.filter || options->include_filtered) &&
	       choose(options, row->values) == CHOSEN;
}

static int make_row(const void *context, const struct record *record, struct row *row,
		    struct error *error)
{
	const struct export_run *run = context;
	const struct export_options *options = run->options;
	int err = row_read(row, record, &options->label, error);

	if (err)
		return err;
	feedback_index_apply(run->feedback, row);
	if (is_written(options, row))
		row_add_diff(row, (unsigned)MIN(options->context_lines, UINT32_MAX));
	return 0;
}

static int take_row(void *context, struct row *row, struct error *error)
{
	struct export_run *run = context;
	struct tally *tally = &run->tally;
	enum choice choice = choose(run->options, row->values);
	bool is_test = row->values[TUPLE_TIMESTAMP].integer >= run->first_test_time;

	tally->choices[choice]++;
	tally->filters[row->verdict.filter] += choice == CHOSEN;
	if (!is_written(run->options, row))
		return 0;
	tally->labels[row->verdict.label]++;
	tally->test += is_test;
	tally->final += row->values[TUPLE_FINAL].boolean;
	row->values[TUPLE_SPLIT] = value_text(is_test ? "test" : "train");
	return row_writer_add(run->writer, row->values, error);
}

static int queue_record(void *context, const struct record *record)
{
	struct export_run *run = context;

	return row_queue_add(run->queue, record, run->error);
}

static int scan(struct export_run *run, struct store *store)
{
	const struct download_options *download = &run->options->download;
	const struct records_query all = { COLLECTION_TUPLES, .from = INT64_MIN, .to = INT64_MAX,
					   .without_bodies = true };
	const struct records_query asked = { COLLECTION_TUPLES, download->service,
					     .from = download->since,
					     .to = download->until ?: INT64_MAX };
	int err = store_scan_records(store, &all, count_record, run, run->error);

	run->first_test_time = split_time(&run->options->split, &run->times);
	free(run->times.items);
	if (!err)
		err = store_scan_records(store, &asked, queue_record, run, run->error);
	return err ?: row_queue_drain(run->queue, run->error);
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *describe_counts(const struct tally *tally, uint64_t rows, bool include_filtered)
{
	json_t *removed = json_object(), *filtered = json_object(), *labels = json_object();

	for (enum choice choice = 0; choice < CHOSEN; choice++)
		set_count(removed, choice_names[choice], tally->choices[choice]);
	for (enum filter filter = FILTER_NONE + 1; filter < FILTER_COUNT; filter++) {
		uint64_t count = tally->filters[filter];

		set_count(removed, filter_name(filter), include_filtered ? 0 : count);
		set_count(filtered, filter_name(filter), include_filtered ? count : 0);
	}
	for (enum label label = LABEL_NONE + 1; label < LABEL_COUNT; label++)
		set_count(labels, label_name(label), tally->labels[label]);
	return json_pack("{sI so so so s{sI sI} sI}", "stored", (json_int_t)tally->stored,
			 "removed", removed, "filtered", filtered, "label", labels, "split",
			 "train", (json_int_t)(rows - tally->test), "test", (json_int_t)tally->test,
			 "final", (json_int_t)tally->final);
}

static json_t *describe_settings(const struct export_options *options)
{
	const struct split_request *split = &options->split;

	return json_pack("{so sb sb sf sf so sI sb}", "changed_since",
			 download_time(options->changed_since), "final_only", options->final_only,
			 "include_filtered", options->include_filtered, "threshold",
			 options->label.threshold, "max_cv", options->label.max_cv, "split_at",
			 split->is_time ? json_time(split->time) : json_real(split->fraction),
			 "context", (json_int_t)options->context_lines, "authors",
			 options->authors);
}

static json_t *describe(const struct export_run *run, const struct row_totals *totals)
{
	const struct export_options *options = run->options;
	json_t *manifest = download_manifest("tuples", &options->download, totals);

	json_object_update_new(json_object_get(manifest, "settings"), describe_settings(options));
	json_object_set_new(manifest, "split_time", download_time(run->first_test_time));
	json_object_set_new(manifest, "counts",
			    describe_counts(&run->tally, totals->rows, options->include_filtered));
	return manifest;
}

int export_tuples(struct store *store, const struct export_options *options, FILE *stream,
		  json_t **manifest, struct error *error)
{
	const struct row_layout layout = { options->download.format, tuple_columns,
					   TUPLE_COLUMN_COUNT - !options->authors,
					   DOWNLOAD_PROGRAM };
	AUTO(row_writer) struct row_writer *writer = row_writer_new(&layout, stream);
	struct export_run run = { options, writer, .error = error };
	AUTO(feedback_index) struct feedback_index *feedback = NULL;
	AUTO(row_queue)
	struct row_queue *queue = row_queue_new((struct row_stages){ make_row, take_row, &run });
	struct row_totals totals;
	int err = download_check(&options->download, store, error);

	run.queue = queue;
	if (!err)
		err = store_begin_snapshot(store, error);
	if (err)
		return err;
	err = feedback_index_new(store, &feedback, error);
	run.feedback = feedback;
	if (!err)
		err = scan(&run, store);
	store_end_snapshot(store);
	if (!err)
		err = row_writer_finish(writer, &totals, error);
	if (!err)
		*manifest = describe(&run, &totals);
	return err;
}
