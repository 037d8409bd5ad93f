/* From a data set's columns to rows of a corpus. */
#include "detector/predict/corpus.h"

#include <math.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/rows/reader.h"
#include "detector/dataset/label.h"
#include "detector/predict/limits.h"
#include "schema/columns.h"

/* Rows are parsed on several threads, a batch of this much text at a time. */
#define BATCH_BYTES (8u << 20)

enum input {
	ID,
	TIMESTAMP,
	FUNCTION,
	PATH,
	DIFF,
	LABEL,
	LAST_REQUIRED = LABEL,
	SERVICE,
	RELEASE,
	COMMIT,
	COMMITS,
	TEXT_BEFORE,
	TEXT_AFTER,
	FILES_CHANGED,
	GCPU_BEFORE,
	NEW_CALLEES_GCPU,
	KIND,
	NEW_CALLEES,
	SAMPLES_BEFORE,
	FILTERED,
	IS_CAUSE,
	FEEDBACK,
	TEAM, /* these two are not exported; users join them on */
	TENURE,
	INPUT_COUNT,
};

static const enum tuple_column exported[TEAM] = {
	[ID] = TUPLE_ID,
	[TIMESTAMP] = TUPLE_TIMESTAMP,
	[FUNCTION] = TUPLE_FUNCTION,
	[PATH] = TUPLE_PATH,
	[DIFF] = TUPLE_DIFF,
	[LABEL] = TUPLE_LABEL,
	[SERVICE] = TUPLE_SERVICE,
	[RELEASE] = TUPLE_RELEASE,
	[COMMIT] = TUPLE_COMMIT,
	[COMMITS] = TUPLE_COMMITS,
	[TEXT_BEFORE] = TUPLE_SOURCE_BEFORE,
	[TEXT_AFTER] = TUPLE_SOURCE_AFTER,
	[FILES_CHANGED] = TUPLE_FILES_CHANGED,
	[GCPU_BEFORE] = TUPLE_GCPU_BEFORE,
	[NEW_CALLEES_GCPU] = TUPLE_NEW_CALLEES_GCPU,
	[KIND] = TUPLE_KIND,
	[NEW_CALLEES] = TUPLE_NEW_CALLEES,
	[SAMPLES_BEFORE] = TUPLE_SAMPLES_BEFORE,
	[FILTERED] = TUPLE_FILTERED,
	[IS_CAUSE] = TUPLE_IS_CAUSE,
	[FEEDBACK] = TUPLE_FEEDBACK,
};

struct pending_row {
	size_t position; /* in the corpus */
	struct change change;
	struct dissection dissection;
};

struct loader {
	struct corpus *corpus;
	struct parser **parsers; /* by worker, each made when it is first needed */
	LIST(struct pending_row) pending;
	struct arena texts;
};

static void loader_clear(struct loader *loader)
{
	for (unsigned i = 0; i < loader->corpus->threads; i++)
		if (loader->parsers[i])
			parser_free(loader->parsers[i]);
	free(loader->parsers);
	free(loader->pending.items);
	arena_clear(&loader->texts);
}

static void dissect_row(void *context, size_t job, unsigned worker)
{
	const struct loader *loader = context;
	struct pending_row *row = &loader->pending.items[job];

	if (loader->corpus->needs_shapes && !loader->parsers[worker])
		loader->parsers[worker] = parser_new();
	row->dissection = change_dissect(&row->change, loader->parsers[worker]);
}

static int finish_batch(struct loader *loader, struct error *error)
{
	struct corpus *corpus = loader->corpus;

	parallel_run(loader->pending.count, corpus->threads, dissect_row, loader);
	LIST_EACH(row, &loader->pending) {
		struct example *example = &corpus->rows.items[row->position].example;
		struct example made = example_new(&row->change, &row->dissection, corpus->names,
						  &corpus->arena);

		example->terms = made.terms;
		example->term_count = made.term_count;
		dissection_clear(&row->dissection);
	}
	loader->pending.count = 0;
	arena_clear(&loader->texts);
	if (strtab_count(corpus->names) > LIMIT_TRAINING_NAMES)
		return error_set(error, -EFBIG,
				 "the diffs have over %u distinct words; leave out generated files",
				 LIMIT_TRAINING_NAMES);
	return 0;
}

/* NULL also for "", NA and the other ways in which programs write null. */
static const char *text_of(const struct value *value)
{
	return value->is_set && !number_is_missing(value->text) ? value->text : NULL;
}

static bool is_word(const struct value *value, const char *word)
{
	return value->is_set && !strcasecmp(value->text, word);
}

static const char *copy_text(struct loader *loader, const struct value *value)
{
	return text_of(value) ? arena_copy_text(&loader->texts, value->text) : NULL;
}

static struct change read_change(struct loader *loader, const struct value *values)
{
	return (struct change){
		.path = copy_text(loader, &values[PATH]) ?: "",
		.diff = copy_text(loader, &values[DIFF]) ?: "",
		.sources = { copy_text(loader, &values[TEXT_BEFORE]),
			     copy_text(loader, &values[TEXT_AFTER]) },
		.team = copy_text(loader, &values[TEAM]),
		.tenure = copy_text(loader, &values[TENURE]),
		.files_changed = MAX((double)values[FILES_CHANGED].integer, 1),
		.gcpu_before = values[GCPU_BEFORE].is_set ? values[GCPU_BEFORE].number : NAN,
		.new_callees_gcpu =
			values[NEW_CALLEES_GCPU].is_set ? values[NEW_CALLEES_GCPU].number : NAN,
	};
}

static enum omission omission_of(const struct value *values)
{
	if (text_of(&values[FILTERED]) && !is_word(&values[FILTERED], "false") &&
	    !is_word(&values[FILTERED], "0"))
		return OMITTED_FILTERED;
	if (!text_of(&values[LABEL]))
		return OMITTED_UNLABELLED;
	if (!text_of(&values[DIFF]))
		return OMITTED_NO_DIFF;
	if (is_word(&values[KIND], "removed"))
		return OMITTED_REMOVED;
	if (values[SAMPLES_BEFORE].is_set && values[SAMPLES_BEFORE].integer < LABEL_MIN_SAMPLES)
		return OMITTED_COLD_BEFORE;
	if (!is_word(&values[LABEL], "regression"))
		return NOT_OMITTED;
	if (values[IS_CAUSE].is_set && !values[IS_CAUSE].boolean &&
	    !values[NEW_CALLEES].texts.count)
		return OMITTED_NOT_CAUSE;
	return is_word(&values[FEEDBACK], "false_alarm") ? OMITTED_FALSE_ALARM : NOT_OMITTED;
}

static uint64_t release_key(const struct value *values)
{
	uint64_t service = hash_text(text_of(&values[SERVICE]) ?: "", 0);
	const char *name = text_of(&values[RELEASE]) ?: text_of(&values[COMMIT]);

	if (!name && values[COMMITS].texts.count)
		name = values[COMMITS].texts.items[values[COMMITS].texts.count - 1];
	return name ? hash_text(name, service) :
		      hash_bytes(&values[TIMESTAMP].integer, sizeof(int64_t), service);
}

static uint32_t find_release(struct corpus *corpus, const struct value *values)
{
	uint64_t key = release_key(values);
	uint32_t at = idmap_add(&corpus->release_of_key, key, (uint32_t)corpus->releases.count);

	if (at == corpus->releases.count)
		*LIST_ADD(&corpus->releases) = (struct corpus_release){ key, INT64_MAX };
	return at;
}

static void read_commits(struct corpus *corpus, const struct value *values, struct corpus_row *row)
{
	size_t count = values[COMMITS].texts.count;
	const char *const *texts = values[COMMITS].texts.items;

	if (!count && text_of(&values[COMMIT])) {
		count = 1;
		texts = &values[COMMIT].text;
	}

	uint64_t *commits = ARENA_NEW(&corpus->arena, uint64_t, count);
	for (size_t i = 0; i < count; i++)
		commits[i] = hash_text(texts[i], 0);
	row->commits = commits;
	row->commit_count = (uint32_t)count;
}

static int check_row(const struct corpus *corpus, const struct value *values, struct error *error)
{
	const struct value *label = &values[LABEL];

	if (corpus->rows.count == LIMIT_TRAINING_ROWS)
		return error_set(error, -EFBIG, "there are over %u rows; export the later ones",
				 LIMIT_TRAINING_ROWS);
	if (!values[ID].is_set || !values[TIMESTAMP].is_set)
		return error_set(error, -EBADMSG, "column %s is empty",
				 values[ID].is_set ? "timestamp" : "id");
	if (text_of(label) && !is_word(label, "regression") && !is_word(label, "benign") &&
	    !is_word(label, "improvement"))
		return error_set(error, -EBADMSG,
				 "the label '%.60s' is not regression, improvement or benign",
				 label->text);
	return 0;
}

static int add_row(struct loader *loader, const struct value *values, struct error *error)
{
	struct corpus *corpus = loader->corpus;
	size_t position = corpus->rows.count;
	struct corpus_row *row = LIST_ADD(&corpus->rows);

	*row = (struct corpus_row){
		.example = { .release = find_release(corpus, values),
			     .time = values[TIMESTAMP].integer,
			     .is_regression = is_word(&values[LABEL], "regression") },
		.id = hash_text(values[ID].text, hash_text(text_of(&values[SERVICE]) ?: "", 0)),
		.path = hash_text(text_of(&values[PATH]) ?: "", 0),
		.omission = omission_of(values),
		.lacks_file_count = !values[FILES_CHANGED].is_set,
	};
	if (row->omission != NOT_OMITTED)
		return 0;
	read_commits(corpus, values, row);

	struct change change = read_change(loader, values);
	corpus->has_sources |= change.sources[BEFORE] || change.sources[AFTER];
	corpus->has_production |= change.gcpu_before > 0 || change.new_callees_gcpu > 0;
	*LIST_ADD(&loader->pending) = (struct pending_row){ position, change };
	return loader->texts.total_bytes < BATCH_BYTES ? 0 : finish_batch(loader, error);
}

int corpus_read(struct corpus *corpus, const char *path, struct error *error)
{
	struct column columns[INPUT_COUNT] = { [TEAM] = { "team" }, [TENURE] = { "tenure" } };
	AUTO_CLEAR(loader)
	struct loader loader = { corpus, xcalloc(corpus->threads, sizeof(*loader.parsers)) };
	AUTO(row_reader) struct row_reader *reader = NULL;
	const struct value *values = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(exported); i++) {
		columns[i] = tuple_columns[exported[i]];
		columns[i].is_required = i <= LAST_REQUIRED;
	}

	int err = row_reader_open(path, columns, INPUT_COUNT, &reader, error);
	while (!err && !(err = row_reader_next(reader, &values, error)) && values) {
		err = check_row(corpus, values, error) ?: add_row(&loader, values, error);
		if (err)
			row_reader_locate(reader, error);
	}
	return err ?: finish_batch(&loader, error);
}
